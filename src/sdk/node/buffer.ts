// `node:buffer`, and the global `Buffer`.

import { bytesToText, type Encoding, textToBytes } from "konfig:host"
import { wrongType } from "../runtime/errors.ts"
import { guard, unsupported } from "../runtime/guard.ts"
import { type BufferEncoding, toEncoding } from "../runtime/text.ts"

type Source = string | ArrayLike<number> | ArrayBuffer | { readonly type: "Buffer"; readonly data: readonly number[] }

export interface Buffer extends Uint8Array<ArrayBuffer> {
  toString(encoding?: BufferEncoding, start?: number, end?: number): string
  toJSON(): { type: "Buffer"; data: number[] }
  /** Shares its memory with this buffer, as `subarray` does. */
  slice(start?: number, end?: number): Buffer
  subarray(start?: number, end?: number): Buffer
}

export interface BufferConstructor {
  readonly prototype: Buffer
  [Symbol.hasInstance](value: unknown): value is Buffer
  from(source: Source, encoding?: BufferEncoding): Buffer
  concat(parts: readonly Uint8Array[], totalLength?: number): Buffer
  byteLength(source: string | ArrayBufferView | ArrayBuffer, encoding?: BufferEncoding): number
}

function view(bytes: Uint8Array): Bytes {
  return new Bytes(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length)
}

function encode(text: string, encoding: Encoding): Uint8Array {
  return textToBytes(text.toWellFormed(), encoding)
}

class Bytes extends Uint8Array {
  static override from(source: any, encoding?: any, length?: any): Bytes {
    if (typeof source === "string") return view(encode(source, toEncoding(encoding)))
    if (source instanceof ArrayBuffer) return new Bytes(source, encoding, length)
    const bytes = source?.type === "Buffer" ? source.data : source
    if (typeof bytes !== "object" || typeof bytes?.length !== "number") {
      throw wrongType("source", "a string, an array or bytes", source)
    }
    return new Bytes(ArrayBuffer.isView(bytes) ? bytes as Uint8Array : Array.from<number>(bytes))
  }

  static concat(parts: readonly Uint8Array[], totalLength?: number): Bytes {
    for (const part of parts) if (!(part instanceof Uint8Array)) throw wrongType("list", "an array of bytes", part)
    const joined = new Bytes(parts.length === 0 ? 0 : totalLength ?? parts.reduce((sum, part) => sum + part.length, 0))
    let filled = 0
    for (const part of parts) {
      const fitting = part.subarray(0, joined.length - filled)
      joined.set(fitting, filled)
      filled += fitting.length
    }
    return joined
  }

  static byteLength(source: string | ArrayBufferView | ArrayBuffer, encoding?: string): number {
    if (typeof source === "string") return encode(source, toEncoding(encoding)).length
    if (!ArrayBuffer.isView(source) && !(source instanceof ArrayBuffer)) {
      throw wrongType("string", "a string or bytes", source)
    }
    return source.byteLength
  }

  override toString(encoding?: string, start = 0, end = this.length): string {
    return bytesToText(this.subarray(Math.max(start, 0), Math.max(end, 0)), toEncoding(encoding))
  }

  toJSON(): unknown {
    return { type: "Buffer", data: Array.from(this) }
  }

  override slice(start?: number, end?: number): Bytes {
    return this.subarray(start, end) as Bytes
  }
}

// Node's versions of these also take text, which those of Uint8Array would quietly misread.
for (const name of ["fill", "includes", "indexOf", "lastIndexOf"] as const) {
  Object.defineProperty(Bytes.prototype, name, {
    value(this: Bytes, value: unknown, ...rest: unknown[]): unknown {
      if (typeof value !== "number") throw unsupported(`Buffer.${name} with anything but a number`)
      return Reflect.apply(Uint8Array.prototype[name], this, [value, ...rest])
    }
  })
}
Object.defineProperty(Bytes, "name", { value: "Buffer" })
// The guard takes the place of the next prototype, so it gets a spare one, and `instanceof Uint8Array` holds.
guard("Buffer", Object.setPrototypeOf(Bytes.prototype, Object.create(Uint8Array.prototype)))

export const Buffer: BufferConstructor = guard("Buffer", Bytes) as never

const buffer: { Buffer: BufferConstructor } = guard("buffer", { Buffer })

export default buffer
