// File access shared by `node:fs` and the FileSystem service.

import { readDir, stat } from "konfig:host"
import { withCode } from "./errors.ts"

function notFound(path: string): Error {
  return Object.assign(withCode(new Error(`ENOENT: no such file or directory, '${path}'`), "ENOENT"), { path })
}

/** The host would take the empty path for the working folder. */
export function nonEmpty(path: string): string {
  if (path === "") throw notFound(path)
  return path
}

export function statOrThrow(path: string): { readonly type: "File" | "Directory"; readonly size: number } {
  const found = stat(path)
  if (found !== undefined) return found
  // Throws the error that tells a missing name from a file on the way.
  readDir(path)
  throw notFound(path)
}

/** Sorted names; if `recursive`, the sorted paths of everything below the folder. */
export function listFolder(folder: string, recursive: boolean): string[] {
  const names = readDir(folder)
  if (!recursive) return names
  const below = (name: string): string[] =>
    stat(`${folder}/${name}`)?.type === "Directory"
      ? listFolder(`${folder}/${name}`, true).map((inner) => `${name}/${inner}`)
      : []
  return [...names, ...names.flatMap(below)].sort()
}
