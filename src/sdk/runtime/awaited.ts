// Waits for the promises in what a manifest gives.

import { allAtOnce } from "../core/internal/at-once.ts"
import { type Effect, flatMap, isEffect, map, promise, succeed } from "../effect/Effect.ts"
import { itemsOf } from "./results.ts"

type Result = Effect<unknown, unknown, unknown>

export interface Renderable {
  readonly render: (ctx: object) => unknown
}

export function isRenderable(value: unknown): value is Renderable {
  return typeof (value as Partial<Renderable> | null | undefined)?.render === "function"
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === "function"
}

/** Whether `value` is a promise, or has one where a result may be: in an array or among the items of a list. */
export function isPending(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false
  return isThenable(value) || ((Array.isArray(value) ? value : itemsOf(value))?.some(isPending) ?? false)
}

/** `value` with each promise replaced by what it gives. If that is a Manifest or an Effect, it is rendered or run. */
export function awaited(value: unknown, ctx: object): Result {
  if (!isPending(value)) return succeed(value)
  if (isThenable(value)) {
    return flatMap(promise(() => value), (given) => resultOf(isRenderable(given) ? given.render(ctx) : given, ctx))
  }
  if (Array.isArray(value)) return allAtOnce(Array.from(value, (item) => awaited(item, ctx)))
  return map(awaited(itemsOf(value as object), ctx), (items) => ({ ...(value as object), items }))
}

/** What a `render` function returned, as an Effect of a result that holds no promise. */
export function resultOf(returned: unknown, ctx: object): Result {
  return isEffect(returned) ? flatMap(returned, (value) => awaited(value, ctx)) : awaited(returned, ctx)
}
