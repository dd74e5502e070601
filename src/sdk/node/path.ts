// `node:path`, for POSIX paths.

import { cwd } from "konfig:host"
import { wrongType } from "../runtime/errors.ts"
import { guard } from "../runtime/guard.ts"

export interface ParsedPath {
  root: string
  dir: string
  base: string
  ext: string
  name: string
}

export const sep = "/"

function checked(path: string): string {
  if (typeof path !== "string") throw wrongType("path", "a string", path)
  return path
}

export function isAbsolute(path: string): boolean {
  return checked(path).startsWith("/")
}

/** The names of a path, with `.` and `..` worked out. */
function segments(path: string): string[] {
  const names: string[] = []
  for (const name of path.split("/")) {
    if (name === "" || name === ".") continue
    if (name !== "..") names.push(name)
    else if (names.length > 0 && names.at(-1) !== "..") names.pop()
    else if (!path.startsWith("/")) names.push(name)
  }
  return names
}

export function normalize(path: string): string {
  const root = isAbsolute(path) ? "/" : ""
  const body = segments(path).join("/") || (root ? "" : ".")
  return root + body + (body !== "" && path.endsWith("/") ? "/" : "")
}

export function join(...paths: string[]): string {
  return normalize(paths.filter((path) => checked(path) !== "").join("/"))
}

export function resolve(...paths: string[]): string {
  const start = paths.findLastIndex(isAbsolute)
  return `/${segments((start === -1 ? [cwd(), ...paths] : paths.slice(start)).join("/")).join("/")}`
}

export function relative(from: string, to: string): string {
  const source = segments(resolve(from))
  const target = segments(resolve(to))
  let shared = 0
  while (shared < source.length && source[shared] === target[shared]) shared++
  return [...source.slice(shared).fill(".."), ...target.slice(shared)].join("/")
}

/** The last name, and what comes before it: empty, or ending in a slash. */
function split(path: string): [before: string, base: string] {
  let end = checked(path).length
  while (end > 0 && path[end - 1] === "/") end--
  const start = end === 0 ? 0 : path.lastIndexOf("/", end - 1) + 1
  return [path.slice(0, start), path.slice(start, end)]
}

export function dirname(path: string): string {
  const [before] = split(path)
  if (before === "") return isAbsolute(path) ? "/" : "."
  return before === "/" || before === "//" ? before : before.slice(0, -1)
}

export function basename(path: string, suffix?: string): string {
  const [, base] = split(path)
  if (path === suffix) return ""
  return suffix && base !== suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base
}

export function extname(path: string): string {
  const [, base] = split(path)
  const dot = base.lastIndexOf(".")
  return dot <= 0 || base === ".." ? "" : base.slice(dot)
}

export function parse(path: string): ParsedPath {
  const [before, base] = split(path)
  const root = isAbsolute(path) ? "/" : ""
  const ext = extname(path)
  return { root, dir: before.slice(0, -1) || root, base, ext, name: base.slice(0, base.length - ext.length) }
}

export interface PathFunctions {
  readonly sep: "/"
  readonly basename: typeof basename
  readonly dirname: typeof dirname
  readonly extname: typeof extname
  readonly isAbsolute: typeof isAbsolute
  readonly join: typeof join
  readonly normalize: typeof normalize
  readonly parse: typeof parse
  readonly relative: typeof relative
  readonly resolve: typeof resolve
}

interface PathModule extends PathFunctions {
  readonly posix: PathModule
}

export const posix: PathModule = guard<PathModule>("path", {
  sep,
  basename,
  dirname,
  extname,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  get posix() {
    return posix
  }
})

export default posix
