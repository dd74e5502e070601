// Between text and bytes: `TextEncoder`, `TextDecoder`, `atob`, `btoa`, and the names of encodings.

import { bytesToText, type Encoding as HostEncoding, textToBytes } from "konfig:host"
import { namedError, withCode, wrongType } from "./errors.ts"
import { guard, unsupported } from "./guard.ts"

export type Encoding = HostEncoding | "latin1" | "ascii" | "utf16le"
export type BufferEncoding = Encoding | "utf-8" | "binary" | "utf-16le" | "ucs2" | "ucs-2"

const ENCODINGS: Readonly<Record<BufferEncoding, Encoding>> = {
  utf8: "utf8",
  "utf-8": "utf8",
  base64: "base64",
  base64url: "base64url",
  hex: "hex",
  latin1: "latin1",
  binary: "latin1",
  ascii: "ascii",
  utf16le: "utf16le",
  "utf-16le": "utf16le",
  ucs2: "utf16le",
  "ucs-2": "utf16le"
}

export function isEncoding(name: unknown): name is BufferEncoding {
  return typeof name === "string" && Object.hasOwn(ENCODINGS, name.toLowerCase())
}

export function toEncoding(name: string | null | undefined): Encoding {
  const lower = String(name || "utf8").toLowerCase()
  if (isEncoding(lower)) return ENCODINGS[lower]
  throw withCode(new TypeError(`Unknown encoding: ${name}`), "ERR_UNKNOWN_ENCODING")
}

export function encode(text: string, name: string | undefined): Uint8Array {
  const encoding = toEncoding(name)
  if (encoding !== "latin1" && encoding !== "ascii" && encoding !== "utf16le") {
    return textToBytes(text.toWellFormed(), encoding)
  }
  const units = text.split("").map((unit) => unit.charCodeAt(0))
  return new Uint8Array(encoding === "utf16le" ? units.flatMap((unit) => [unit, unit >> 8]) : units)
}

export function decode(bytes: Uint8Array, name: string | undefined): string {
  const encoding = toEncoding(name)
  if (encoding !== "latin1" && encoding !== "ascii" && encoding !== "utf16le") return bytesToText(bytes, encoding)
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
  const units = encoding === "utf16le"
    ? Array.from({ length: bytes.length >> 1 }, (_, index) => view.getUint16(2 * index, true))
    : Array.from(bytes, (byte) => (encoding === "ascii" ? byte & 0x7f : byte))
  return units.map((unit) => String.fromCharCode(unit)).join("")
}

export function utf8Bytes(text: string): Uint8Array<ArrayBuffer> {
  return textToBytes(text.toWellFormed(), "utf8") as Uint8Array<ArrayBuffer>
}

/** The same memory, as a Uint8Array. */
export function asBytes(argument: string, source: ArrayBufferView | ArrayBuffer): Uint8Array {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
  if (source instanceof ArrayBuffer) return new Uint8Array(source)
  throw wrongType(argument, "bytes", source)
}

export class TextEncoder {
  get encoding(): string {
    return "utf-8"
  }

  encode(text: string = ""): Uint8Array<ArrayBuffer> {
    return utf8Bytes(String(text))
  }
}
guard("TextEncoder", TextEncoder.prototype)

export class TextDecoder {
  readonly #fatal: boolean
  readonly #ignoreBOM: boolean

  constructor(label: string = "utf-8", options: { readonly fatal?: boolean; readonly ignoreBOM?: boolean } = {}) {
    if (!/^utf-?8$/i.test(label.trim())) throw unsupported(`The encoding "${label}"`)
    this.#fatal = Boolean(options.fatal)
    this.#ignoreBOM = Boolean(options.ignoreBOM)
  }

  get encoding(): string {
    return "utf-8"
  }

  decode(source?: ArrayBufferView | ArrayBuffer, options?: { readonly stream?: false }): string {
    if (options?.stream) throw unsupported('The option "stream" of TextDecoder.decode')
    const bytes = source === undefined ? new Uint8Array() : asBytes("input", source)
    const text = bytesToText(bytes, "utf8")
    if (this.#fatal && bytesToText(utf8Bytes(text), "hex") !== bytesToText(bytes, "hex")) {
      throw withCode(
        new TypeError("The encoded data was not valid for encoding utf-8"),
        "ERR_ENCODING_INVALID_ENCODED_DATA"
      )
    }
    return !this.#ignoreBOM && text.startsWith("\uFEFF") ? text.slice(1) : text
  }
}
guard("TextDecoder", TextDecoder.prototype)

/** Base64 of text in which each character stands for a byte. */
export function btoa(binary: string): string {
  const codes = String(binary).split("").map((character) => character.charCodeAt(0))
  if (codes.some((code) => code > 0xff)) throw namedError("InvalidCharacterError", "Invalid character")
  return bytesToText(new Uint8Array(codes), "base64")
}

export function atob(base64: string): string {
  const compact = String(base64).replace(/[ \t\n\f\r]/g, "")
  const digits = compact.length % 4 === 0 ? compact.replace(/==?$/, "") : compact
  if (digits.length % 4 === 1 || /[^A-Za-z0-9+/]/.test(digits)) {
    throw namedError("InvalidCharacterError", "The string to be decoded is not correctly encoded.")
  }
  return decode(textToBytes(digits, "base64"), "latin1")
}
