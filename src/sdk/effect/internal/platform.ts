// The FileSystem and Path services that every render has.

import { type HostError, readBytes, readText } from "konfig:host"
import { Buffer } from "../../node/buffer.ts"
import {
  basename,
  dirname,
  extname,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  sep
} from "../../node/path.ts"
import { fileURLToPath } from "../../node/url.ts"
import { listFolder, nonEmpty, statOrThrow } from "../../runtime/files.ts"
import { guard, unsupported } from "../../runtime/guard.ts"
import { TaggedError } from "../Data.ts"
import { FileSystem, type PlatformError } from "../FileSystem.ts"
import { Path } from "../Path.ts"
import { type Effect, succeed } from "./core.ts"
import { attempt } from "./effect/create.ts"
import { catchIf } from "./effect/recover.ts"
import { as } from "./effect/sequence.ts"
import { checkOptions } from "./function.ts"
import { Provided } from "./provided.ts"

class PlatformFailure extends TaggedError("PlatformError")<Pick<PlatformError, "message" | "reason">> {}
class BadArgument extends TaggedError("BadArgument")<{ message: string; cause: unknown }> {}

const REASONS: Record<string, PlatformError["reason"]["_tag"]> = {
  ENOENT: "NotFound",
  EACCES: "PermissionDenied",
  EISDIR: "BadResource",
  ENOTDIR: "BadResource"
}

function access<A>(method: string, path: string, read: (path: string) => A): Effect<A, PlatformError> {
  const toFailure = (cause: unknown): PlatformError => {
    const { code } = cause as HostError
    if (code === undefined) throw cause
    const reason = { _tag: REASONS[code] ?? "Unknown", module: "FileSystem", method, pathOrDescriptor: path }
    return Object.assign(new PlatformFailure({ message: `${reason._tag}: FileSystem.${method} (${path})`, reason }), {
      cause
    })
  }
  return attempt({ try: () => read(nonEmpty(path)), catch: toFailure })
}

function describeFile(path: string): { type: "File" | "Directory"; size: bigint } {
  const { type, size } = statOrThrow(path)
  return guard("File.Info", { type, size: BigInt(size) })
}

const fileSystem: FileSystem = guard<FileSystem>("FileSystem", {
  readFileString(path, encoding = "utf8") {
    if (!/^utf-?8$/i.test(encoding)) throw unsupported(`The encoding "${encoding}"`)
    return access("readFile", path, () => readText(path).replace(/^\uFEFF/, ""))
  },
  readFile: (path) => access("readFile", path, () => Buffer.from(readBytes(path))),
  exists: (path) =>
    catchIf(
      as(access("access", path, statOrThrow), true),
      (error) => error.reason._tag === "NotFound",
      () => succeed(false)
    ),
  readDirectory(path, options) {
    checkOptions("FileSystem.readDirectory", options, ["recursive"])
    return access("readDirectory", path, () => listFolder(path, options?.recursive === true))
  },
  stat: (path) => access("stat", path, describeFile)
})

const path: Path = guard<Path>("Path", {
  basename,
  dirname,
  extname,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  sep,
  fromFileUrl: (url) =>
    attempt({
      try: () => fileURLToPath(url),
      catch: (cause) => new BadArgument({ message: "Path.fromFileUrl", cause })
    })
})

export const platformServices: Provided = Provided.of(FileSystem.key, fileSystem).merge(Provided.of(Path.key, path))
