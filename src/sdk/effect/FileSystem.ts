// The service for reading files.

import type { YieldableError } from "./Data.ts"
import type { Effect } from "./internal/core.ts"
import { makeKey, type Service } from "./internal/key.ts"

export interface PlatformError extends YieldableError {
  readonly _tag: "PlatformError"
  readonly reason: {
    readonly _tag: "NotFound" | "PermissionDenied" | "BadResource" | "Unknown"
    readonly module: string
    readonly method: string
    readonly pathOrDescriptor: string
  }
}

export interface FileSystem {
  readFileString(path: string, encoding?: "utf8" | "utf-8"): Effect<string, PlatformError>
  readFile(path: string): Effect<Uint8Array, PlatformError>
  exists(path: string): Effect<boolean, PlatformError>
  /** Names, sorted; with `recursive`, paths below the folder. */
  readDirectory(path: string, options?: { readonly recursive?: boolean | undefined }): Effect<string[], PlatformError>
  stat(path: string): Effect<{ readonly type: "File" | "Directory"; readonly size: bigint }, PlatformError>
}

export const FileSystem: Service<FileSystem, FileSystem> = makeKey("effect/platform/FileSystem")
