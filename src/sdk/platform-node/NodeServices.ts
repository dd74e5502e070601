// The platform services as a Layer, for scripts. A render has them anyway.

import type { FileSystem } from "../effect/FileSystem.ts"
import { succeed } from "../effect/internal/core.ts"
import { type Layer, makeLayer } from "../effect/internal/layer.ts"
import { platformServices } from "../effect/internal/platform.ts"
import type { Path } from "../effect/Path.ts"

export type NodeServices = FileSystem | Path

export const layer: Layer<NodeServices> = makeLayer(() => succeed(platformServices))
