// File access shared by `node:fs` and the FileSystem service.

import { readDir, stat } from "konfig:host"
import { withCode } from "./errors.ts"

export function statOrThrow(path: string): { readonly type: "File" | "Directory"; readonly size: number } {
  const found = stat(path)
  if (found === undefined) throw Object.assign(withCode(new Error(`ENOENT: no such file or directory, stat '${path}'`), "ENOENT"), { path })
  return found
}

/** Sorted names; if `recursive`, the sorted paths of everything below the folder. */
export function listFolder(folder: string, recursive: boolean): string[] {
  const names = readDir(folder)
  if (!recursive) return names
  const below = (name: string): string[] =>
    stat(`${folder}/${name}`)?.type === "Directory" ? listFolder(`${folder}/${name}`, true).map((inner) => `${name}/${inner}`) : []
  return [...names, ...names.flatMap(below)].sort()
}
