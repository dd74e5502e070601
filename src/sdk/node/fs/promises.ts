// `node:fs/promises`

import type { AnyFunction } from "../../effect/internal/function.ts"
import { guard } from "../../runtime/guard.ts"
import type { Buffer } from "../buffer.ts"
import { type PathLike, readdirSync, readFileSync, type Stats, statSync, type TextOptions } from "../fs.ts"

function promising(read: AnyFunction): AnyFunction {
  return async (path: unknown, options: unknown) => read(path, options)
}

export const readFile: {
  (path: PathLike, options: TextOptions): Promise<string>
  (path: PathLike): Promise<Buffer>
} = promising(readFileSync)

/** Names, sorted. */
export const readdir: (path: PathLike) => Promise<string[]> = promising(readdirSync)

export const stat: (path: PathLike) => Promise<Stats> = promising(statSync)

const promises: { readFile: typeof readFile; readdir: typeof readdir; stat: typeof stat } = guard("fs/promises", {
  readFile,
  readdir,
  stat
})

export default promises
