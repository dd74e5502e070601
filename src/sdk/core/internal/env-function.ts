// The types of an env that is a function of the render context.

import type { Effect } from "../../effect/Effect.ts"
import type { RenderContext } from "../context.ts"
import type { ResidualCheck } from "./graph-types.ts"

type Program = Effect<unknown, unknown, unknown>

export type EnvFunction = (ctx: RenderContext) => Program | PromiseLike<Program>

type NeedsOf<Given> = Given extends Effect<unknown, unknown, infer Needs> ? Needs : never

/** Rejects a function whose program still needs a dependency. */
export type EnvCheck<Env extends EnvFunction, Api extends string> = ResidualCheck<NeedsOf<Awaited<ReturnType<Env>>>, Api>

/** tsc explains only why the last overload does not fit. With this, that one can say what a function lacks too. */
export type OrFunction<Given> = Given | ((ctx: RenderContext) => Given | PromiseLike<Given>)
