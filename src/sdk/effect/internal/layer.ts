// What a Layer is, and how it is built once however often it occurs.

import { type AnyEffect, defer, type Effect, flatMap, map, succeed, withServices } from "./core.ts"
import { type Pipeable, pipeMethod } from "./function.ts"
import { Provided } from "./provided.ts"
import { inScope, usingScope } from "./scope.ts"
import { addService, MISSING, overlay, type Services } from "./services.ts"

/** A recipe for the services `ROut`, which may fail with `E`, and needs the services `RIn`. */
export interface Layer<in ROut, out E = never, out RIn = never> extends Pipeable {
  readonly "~effect/Layer": { readonly _ROut: (_: ROut) => void; readonly _E: () => E; readonly _RIn: () => RIn }
}

export type AnyLayer = Layer<never, any, any>
export type LayerSuccess<T> = T extends Layer<infer ROut, infer _E, infer _RIn> ? ROut : never
export type LayerError<T> = T extends Layer<infer _ROut, infer E, infer _RIn> ? E : never
export type LayerServices<T> = T extends Layer<infer _ROut, infer _E, infer RIn> ? RIn : never

type Build = (memo: Memo) => Effect<Provided, any, any>

/** The results of the layers built so far. An `Effect.provide` inside another also sees those of the outer one. */
export interface Memo {
  readonly built: Map<object, Provided>
  readonly outer: Memo | undefined
}

const MEMO_KEY = "effect/Layer/CurrentMemoMap"

class Recipe {
  declare readonly _build: Build

  constructor(build: Build) {
    this._build = build
  }
}
Object.assign(Recipe.prototype, { pipe: pipeMethod })

export function makeLayer(build: Build): Layer<any> {
  return new Recipe(build) as never
}

export function isLayer(value: unknown): value is Layer<never, unknown, unknown> {
  return value instanceof Recipe
}

export function makeMemo(outer?: Memo): Memo {
  return { built: new Map(), outer }
}

export function build(layer: AnyLayer, memo: Memo): Effect<Provided, any, any> {
  if (!(layer instanceof Recipe)) throw new TypeError(`Expected a Layer, got a value of type ${typeof layer}`)
  return defer(() => layer._build(memo))
}

/** A layer that runs `effect` at most once for each memo. Layers that only combine others are not remembered, their parts are. */
export function memoized<A>(effect: Effect<A, any, any>, toProvided: (value: A) => Provided): Layer<any> {
  const layer = makeLayer((memo) => {
    for (let known: Memo | undefined = memo; known !== undefined; known = known.outer) {
      const provided = known.built.get(layer)
      if (provided !== undefined) return succeed(provided)
    }
    return map(effect, (value) => {
      const provided = toProvided(value)
      memo.built.set(layer, provided)
      return provided
    })
  })
  return layer
}

/** Builds the layers in order, each without the others; the later wins a shared key. */
export function buildAll(layers: readonly AnyLayer[], memo: Memo): Effect<Provided, any, any> {
  let merged = Provided.empty()
  let index = 0
  const next = (provided: Provided): Effect<Provided, any, any> => {
    merged = merged.merge(provided)
    return index === layers.length ? succeed(merged) : flatMap(build(layers[index++], memo), next)
  }
  return next(merged)
}

export function buildEither(layers: AnyLayer | readonly AnyLayer[], memo: Memo): Effect<Provided, any, any> {
  return Array.isArray(layers) ? buildAll(layers, memo) : build(layers as AnyLayer, memo)
}

export function seeing<A, E, R>(self: Effect<A, E, R>, near: Services): Effect<A, E, R> {
  return withServices(self, (outer) => overlay(near, outer))
}

/** What the layers acquire is released when `self` ends. */
export function provideLayers(self: AnyEffect, layers: AnyLayer | readonly AnyLayer[]): AnyEffect {
  return usingScope((scope) =>
    defer((services) => {
      const outer = services.lookup(MEMO_KEY)
      const memo = makeMemo(outer === MISSING ? undefined : outer as Memo)
      const provided = flatMap(inScope(buildEither(layers, memo), scope), (built) => seeing(self, built))
      return withServices(provided, () => addService(services, MEMO_KEY, memo))
    })
  )
}
