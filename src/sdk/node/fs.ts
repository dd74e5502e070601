// `node:fs`, for reading. Every read is an input of the render.

import { readBytes, readText, stat } from "konfig:host"
import { checkOptions } from "../effect/internal/function.ts"
import { wrongType } from "../runtime/errors.ts"
import { listFolder, nonEmpty, statOrThrow } from "../runtime/files.ts"
import { guard, unsupported } from "../runtime/guard.ts"
import { type BufferEncoding, toEncoding } from "../runtime/text.ts"
import { URL } from "../runtime/url.ts"
import { Buffer } from "./buffer.ts"
import { fileURLToPath } from "./url.ts"

/** A path, or a `file:` URL. */
export type PathLike = string | { readonly href: string }
export type TextOptions = BufferEncoding | { readonly encoding: BufferEncoding }

export interface Stats {
  readonly size: number
  isFile(): boolean
  isDirectory(): boolean
}

function toPath(path: PathLike): string {
  if (typeof path === "string") return nonEmpty(path)
  if (path instanceof URL) return fileURLToPath(path)
  throw typeof path === "number" ? unsupported("A file descriptor") : wrongType("path", "a string or a URL", path)
}

function encodingOf(
  name: string,
  options: string | { readonly encoding?: string | null } | null | undefined
): string | null | undefined {
  if (typeof options !== "object" || options === null) return options
  checkOptions(name, options, ["encoding"])
  return options.encoding
}

export function readFileSync(path: PathLike, options: TextOptions): string
export function readFileSync(path: PathLike): Buffer
export function readFileSync(path: PathLike, options?: TextOptions): string | Buffer {
  const name = encodingOf("fs.readFileSync", options)
  const encoding = name ? toEncoding(name) : undefined
  if (encoding === "utf8") return readText(toPath(path))
  const bytes = Buffer.from(readBytes(toPath(path)))
  return encoding === undefined ? bytes : bytes.toString(encoding)
}

export function existsSync(path: PathLike): boolean {
  try {
    return stat(toPath(path)) !== undefined
  } catch (error) {
    // A read that the host refuses has no code, and is not the same as a missing file.
    if (error instanceof Error && "code" in error && error.code !== undefined) return false
    throw error
  }
}

/** Names, sorted. */
export function readdirSync(path: PathLike): string[]
export function readdirSync(path: PathLike, options?: TextOptions): string[] {
  const name = encodingOf("fs.readdirSync", options)
  if (toEncoding(name) !== "utf8") throw unsupported(`fs.readdirSync with the encoding "${name}"`)
  return listFolder(toPath(path), false)
}

export function statSync(path: PathLike): Stats
export function statSync(path: PathLike, options?: object): Stats {
  checkOptions("fs.statSync", options, [])
  const { type, size } = statOrThrow(toPath(path))
  return guard("Stats", { size, isFile: () => type === "File", isDirectory: () => type === "Directory" })
}

const fs: {
  existsSync: typeof existsSync
  readdirSync: typeof readdirSync
  readFileSync: typeof readFileSync
  statSync: typeof statSync
} = guard("fs", { existsSync, readdirSync, readFileSync, statSync })

export default fs
