// The service for working with paths.

import type { PathFunctions } from "../node/path.ts"
import type { URL } from "../runtime/url.ts"
import type { YieldableError } from "./Data.ts"
import type { Effect } from "./internal/core.ts"
import { makeKey, type Service } from "./internal/key.ts"

export interface Path extends PathFunctions {
  fromFileUrl(url: URL): Effect<string, YieldableError & { readonly _tag: "BadArgument" }>
}

export const Path: Service<Path, Path> = makeKey("effect/Path")
