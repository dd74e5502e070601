// Base64 and hex, of UTF-8 text or bytes.

import { bytesToText, textToBytes } from "konfig:host"
import { TextDecoder, utf8Bytes } from "../runtime/text.ts"
import { TaggedError, type YieldableError } from "./Data.ts"
import { fail, type Result, succeed } from "./Result.ts"

export interface EncodingError extends YieldableError {
  readonly _tag: "EncodingError"
}

class DecodeFailure extends TaggedError("EncodingError")<{ message: string }> {}

export function encodeBase64(input: string | Uint8Array): string {
  return bytesToText(typeof input === "string" ? utf8Bytes(input) : input, "base64")
}

export function encodeHex(input: string | Uint8Array): string {
  return bytesToText(typeof input === "string" ? utf8Bytes(input) : input, "hex")
}

function flaw(base64: string): string | undefined {
  if (base64.length % 4 !== 0) return `Length must be a multiple of 4, but is ${base64.length}`
  const digits = base64.replace(/==?$/, "")
  if (digits.includes("=")) return "Found a '=' character, but it is not at the end"
  const stray = /[^A-Za-z0-9+/]/.exec(digits)
  return stray === null ? undefined : `Invalid character ${stray[0]}`
}

/** Line breaks are ignored; padding is required. */
export function decodeBase64String(input: string): Result<string, EncodingError> {
  const base64 = input.replace(/[\n\r]/g, "")
  const message = flaw(base64)
  return message === undefined
    ? succeed(new TextDecoder().decode(textToBytes(base64, "base64")))
    : fail(new DecodeFailure({ message }))
}
