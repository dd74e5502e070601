// Rendering from project code: one manifest, or a whole script.

import { type Effect, provide, scoped } from "../effect/Effect.ts"
import { empty, type Layer } from "../effect/Layer.ts"
import { runMain as defaultRunMain } from "../platform-node/NodeRuntime.ts"
import { layer as platform } from "../platform-node/NodeServices.ts"
import type { RenderContext, RenderServices } from "./context.ts"
import type { AnyRenderError } from "./errors.ts"
import { checked, type Known } from "./internal/options.ts"
import type { Manifest } from "./Manifest.ts"

export function renderManifest<A>(options: {
  readonly manifest: Manifest<A>
  readonly ctx: RenderContext
}): Effect<A, AnyRenderError, RenderServices> {
  return options.manifest.render(options.ctx)
}

export interface RenderOptions<Provided = never> {
  /** By default `prod`. */
  readonly env?: string | undefined
  readonly layers?: Layer<Provided, unknown, RenderServices> | undefined
  /** By default the Effect is run, and a failure is printed and ends the script with status 1. */
  readonly runMain?: ((main: Effect<unknown, unknown>) => void) | undefined
}

const RENDER: Known<RenderOptions> = { env: true, layers: true, runMain: true }

/** The entry point of a script for `konfig run`. */
export function render<Provided = never>(
  program: (ctx: RenderContext) => Effect<unknown, unknown, RenderServices | NoInfer<Provided>>,
  options: RenderOptions<Provided> = {}
): void {
  const { env = "prod", layers, runMain = defaultRunMain } = checked("render", options, RENDER)
  const main = provide(provide(program({ env }), layers ?? empty), platform)
  runMain(scoped(main) as Effect<unknown, unknown>)
}
