// `node:buffer`, and the global `Buffer`.

import { withCode, wrongType } from "../runtime/errors.ts"
import { guard } from "../runtime/guard.ts"
import { type BufferEncoding, decode, encode, isEncoding, toEncoding } from "../runtime/text.ts"

type Source = string | ArrayLike<number> | ArrayBuffer | { readonly type: "Buffer"; readonly data: readonly number[] }
/** One byte, or several as bytes or text. */
type Pattern = string | number | Uint8Array
type IntegerName = `${"UInt" | "Uint" | "Int"}${"8" | `${16 | 32}${"BE" | "LE"}`}`
type Readers = { [Name in IntegerName as `read${Name}`]: (offset?: number) => number }
type Writers = { [Name in IntegerName as `write${Name}`]: (value: number, offset?: number) => number }

export interface Buffer extends Uint8Array<ArrayBuffer>, Readers, Writers {
  toString(encoding?: BufferEncoding, start?: number, end?: number): string
  toJSON(): { type: "Buffer"; data: number[] }
  /** Shares its memory with this buffer, as `subarray` does. */
  slice(start?: number, end?: number): Buffer
  subarray(start?: number, end?: number): Buffer
  equals(other: Uint8Array): boolean
  compare(other: Uint8Array, otherStart?: number, otherEnd?: number, start?: number, end?: number): -1 | 0 | 1
  /** Gives the number of bytes copied. */
  copy(target: Uint8Array, targetStart?: number, start?: number, end?: number): number
  /** Gives the number of bytes written. */
  write(text: string, offset?: number | BufferEncoding, length?: number | BufferEncoding, encoding?: BufferEncoding): number
  fill(value: Pattern, start?: number | BufferEncoding, end?: number | BufferEncoding, encoding?: BufferEncoding): this
  includes(value: Pattern, from?: number | BufferEncoding, encoding?: BufferEncoding): boolean
  indexOf(value: Pattern, from?: number | BufferEncoding, encoding?: BufferEncoding): number
  lastIndexOf(value: Pattern, from?: number | BufferEncoding, encoding?: BufferEncoding): number
}

export interface BufferConstructor {
  readonly prototype: Buffer
  [Symbol.hasInstance](value: unknown): value is Buffer
  from(source: Source, encoding?: BufferEncoding): Buffer
  from(memory: ArrayBuffer, offset?: number, length?: number): Buffer
  alloc(size: number, fill?: Pattern, encoding?: BufferEncoding): Buffer
  allocUnsafe(size: number): Buffer
  concat(parts: readonly Uint8Array[], totalLength?: number): Buffer
  byteLength(source: string | ArrayBufferView | ArrayBuffer, encoding?: BufferEncoding): number
  compare(a: Uint8Array, b: Uint8Array): -1 | 0 | 1
  isBuffer(value: unknown): value is Buffer
  isEncoding(name: string): name is BufferEncoding
}

function view(bytes: Uint8Array): Bytes {
  return new Bytes(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length)
}

function checkBytes(argument: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value
  throw wrongType(argument, "bytes", value)
}

function checkRange(argument: string, value: unknown, least: number, most: number): number {
  if (typeof value !== "number") throw wrongType(argument, "a number", value)
  if (value >= least && value <= most) return value
  throw withCode(new RangeError(`The "${argument}" argument must be from ${least} to ${most}`), "ERR_OUT_OF_RANGE")
}

function bytesOf(pattern: unknown, encoding: string | undefined): Uint8Array {
  if (typeof pattern === "string") return encode(pattern, encoding)
  return typeof pattern === "number" ? Uint8Array.of(pattern) : checkBytes("value", pattern)
}

/** Node takes the encoding in the place of any of the numbers that come before it. */
function splitArguments(rest: readonly unknown[]): { numbers: (number | undefined)[]; encoding: string | undefined } {
  const encoding = rest.find((argument) => typeof argument === "string")
  return { numbers: rest.map((argument) => (typeof argument === "number" ? argument : undefined)), encoding }
}

function search(bytes: Uint8Array, value: unknown, rest: readonly unknown[], step: 1 | -1): number {
  const { numbers: [from = step === 1 ? 0 : bytes.length], encoding } = splitArguments(rest)
  const wanted = bytesOf(value, encoding)
  const last = bytes.length - wanted.length
  const start = Math.trunc(from < 0 ? from + bytes.length : from)
  if (wanted.length === 0) return Math.min(Math.max(start, 0), last)
  for (let at = step === 1 ? Math.max(start, 0) : Math.min(start, last); at >= 0 && at <= last; at += step) {
    if (wanted.every((byte, index) => bytes[at + index] === byte)) return at
  }
  return -1
}

class Bytes extends Uint8Array {
  static override from(source: any, encoding?: any, length?: any): Bytes {
    if (typeof source === "string" || source instanceof String) {
      return view(encode(String(source), typeof encoding === "string" ? encoding : undefined))
    }
    if (source instanceof ArrayBuffer) return new Bytes(source, encoding, length)
    // This comes before the look at `type`, which a Buffer's guard would refuse.
    if (ArrayBuffer.isView(source)) return new Bytes(source as Uint8Array)
    const bytes = source?.type === "Buffer" ? source.data : source
    if (typeof bytes !== "object" || typeof bytes?.length !== "number") {
      throw wrongType("source", "a string, an array or bytes", source)
    }
    return new Bytes(Array.from<number>(bytes))
  }

  static alloc(size: number, fill?: Pattern, encoding?: string): Bytes {
    const bytes = new Bytes(checkRange("size", size, 0, Number.MAX_SAFE_INTEGER))
    return fill === undefined ? bytes : bytes.fill(fill, encoding)
  }

  static allocUnsafe(size: number): Bytes {
    return Bytes.alloc(size)
  }

  static concat(parts: readonly Uint8Array[], totalLength?: number): Bytes {
    for (const part of parts) if (!(part instanceof Uint8Array)) throw wrongType("list", "an array of bytes", part)
    const joined = new Bytes(parts.length === 0 ? 0 : totalLength ?? parts.reduce((sum, part) => sum + part.length, 0))
    let filled = 0
    for (const part of parts) filled += view(part).copy(joined, filled)
    return joined
  }

  static byteLength(source: string | ArrayBufferView | ArrayBuffer, encoding?: string): number {
    if (typeof source === "string") return encode(source, encoding).length
    if (!ArrayBuffer.isView(source) && !(source instanceof ArrayBuffer)) {
      throw wrongType("string", "a string or bytes", source)
    }
    return source.byteLength
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    const [left, right] = [checkBytes("buf1", a), checkBytes("buf2", b)]
    const at = left.findIndex((byte, index) => byte !== right[index])
    return Math.sign(at < 0 ? left.length - right.length : (left[at] as number) - (right[at] ?? -1))
  }

  static isBuffer(value: unknown): boolean {
    return value instanceof Bytes
  }

  static isEncoding(name: unknown): boolean {
    return isEncoding(name)
  }

  override toString(encoding?: string, start = 0, end = this.length): string {
    return decode(this.subarray(Math.max(start, 0), Math.max(end, 0)), encoding)
  }

  toJSON(): unknown {
    return { type: "Buffer", data: Array.from(this) }
  }

  override slice(start?: number, end?: number): Bytes {
    return this.subarray(start, end) as Bytes
  }

  equals(other: Uint8Array): boolean {
    return Bytes.compare(this, other) === 0
  }

  compare(other: Uint8Array, otherStart?: number, otherEnd?: number, start?: number, end?: number): number {
    return Bytes.compare(this.subarray(start, end), checkBytes("target", other).subarray(otherStart, otherEnd))
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    const room = checkBytes("target", target).subarray(checkRange("targetStart", targetStart, 0, Infinity))
    const copied = this.subarray(checkRange("sourceStart", start, 0, this.length), checkRange("sourceEnd", end, 0, Infinity))
    room.set(copied.subarray(0, room.length))
    return Math.min(copied.length, room.length)
  }

  write(text: string, ...rest: unknown[]): number {
    if (typeof text !== "string") throw wrongType("string", "a string", text)
    const { numbers: [offset = 0, length = this.length], encoding } = splitArguments(rest)
    const bytes = encode(text, encoding)
    const room = this.length - checkRange("offset", offset, 0, this.length)
    let count = Math.min(bytes.length, room, checkRange("length", length, 0, this.length))
    // Part of a character is never written.
    if (toEncoding(encoding) === "utf16le") count -= count % 2
    if (toEncoding(encoding) === "utf8") while (((bytes[count] ?? 0) & 0xc0) === 0x80) count--
    this.set(bytes.subarray(0, count), offset)
    return count
  }

  override fill(value: unknown, ...rest: unknown[]): this {
    const { numbers: [start = 0, end = this.length], encoding } = splitArguments(rest)
    const pattern = bytesOf(value === "" ? 0 : value, encoding)
    if (pattern.length === 0) throw withCode(new TypeError('The "value" argument has no bytes'), "ERR_INVALID_ARG_VALUE")
    const part = this.subarray(checkRange("offset", start, 0, Infinity), checkRange("end", end, 0, this.length))
    for (let index = 0; index < part.length; index++) part[index] = pattern[index % pattern.length] as number
    return this
  }

  override includes(value: unknown, ...rest: unknown[]): boolean {
    return search(this, value, rest, 1) >= 0
  }

  override indexOf(value: unknown, ...rest: unknown[]): number {
    return search(this, value, rest, 1)
  }

  override lastIndexOf(value: unknown, ...rest: unknown[]): number {
    return search(this, value, rest, -1)
  }
}

/** Defines a pair such as `readUInt16BE` and `writeUInt16BE`. */
function defineInteger(sign: string, bits: 8 | 16 | 32, order: string): void {
  const type = `${sign === "Int" ? "Int" : "Uint"}${bits}` as const
  const least = sign === "Int" ? -(2 ** (bits - 1)) : 0
  const at = (bytes: Bytes, offset: number): DataView =>
    new DataView(bytes.buffer, bytes.byteOffset + checkRange("offset", offset, 0, bytes.length - bits / 8))
  function read(this: Bytes, offset = 0): number {
    return at(this, offset)[`get${type}`](0, order === "LE")
  }
  function write(this: Bytes, value: number, offset = 0): number {
    at(this, offset)[`set${type}`](0, checkRange("value", value, least, least + 2 ** bits - 1), order === "LE")
    return offset + bits / 8
  }
  const name = `${sign}${bits}${order}`
  Object.defineProperties(Bytes.prototype, { [`read${name}`]: { value: read }, [`write${name}`]: { value: write } })
}

for (const sign of ["UInt", "Uint", "Int"]) {
  defineInteger(sign, 8, "")
  for (const bits of [16, 32] as const) for (const order of ["BE", "LE"]) defineInteger(sign, bits, order)
}
Object.defineProperty(Bytes, "name", { value: "Buffer" })
// The guard takes the place of the next prototype, so it gets a spare one, and `instanceof Uint8Array` holds.
guard("Buffer", Object.setPrototypeOf(Bytes.prototype, Object.create(Uint8Array.prototype)))

export const Buffer: BufferConstructor = guard("Buffer", Bytes) as never

const buffer: { Buffer: BufferConstructor } = guard("buffer", { Buffer })

export default buffer
