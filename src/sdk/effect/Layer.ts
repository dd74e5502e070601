// Recipes for services.

import { type AnyEffect, defer, type Effect, flatMap, map, succeed as succeedEffect } from "./internal/core.ts"
import { dual } from "./internal/function.ts"
import type { Key } from "./internal/key.ts"
import {
  type AnyLayer,
  build,
  buildAll,
  buildEither,
  type Layer,
  type LayerError,
  type LayerServices,
  type LayerSuccess,
  makeLayer,
  memoized,
  seeing
} from "./internal/layer.ts"
import { Provided } from "./internal/provided.ts"
import type { Scope } from "./internal/scope.ts"

export { isLayer } from "./internal/layer.ts"
export type { AnyLayer as Any, Layer, LayerError as Error, LayerServices as Services, LayerSuccess as Success }

type AnyKey = Key<unknown, unknown>
type Layers = AnyLayer | readonly AnyLayer[]
type Each<T> = T extends readonly (infer Member)[] ? Member : T

/** Lets `body(key, x)` also be called as `f(key)(x)`. */
function keyed<F>(body: (key: AnyKey, x: any) => AnyLayer): F {
  return function(key: AnyKey, x: unknown) {
    return arguments.length >= 2 ? body(key, x) : (later: unknown) => body(key, later)
  } as F
}

function fromEffect(key: AnyKey, make: AnyEffect): AnyLayer {
  return memoized(make, (value) => Provided.of(key.key, value))
}

export const succeed: {
  <I, S>(key: Key<I, S>): (value: S) => Layer<I>
  <I, S>(key: Key<I, S>, value: NoInfer<S>): Layer<I>
} = keyed((key, value) => makeLayer(() => succeedEffect(Provided.of(key.key, value))))

export const sync: {
  <I, S>(key: Key<I, S>): (make: () => S) => Layer<I>
  <I, S>(key: Key<I, S>, make: () => NoInfer<S>): Layer<I>
} = keyed((key, make) => fromEffect(key, defer(() => succeedEffect(make()))))

export const effect: {
  <I, S>(key: Key<I, S>): <E, R>(make: Effect<S, E, R>) => Layer<I, E, Exclude<R, Scope>>
  <I, S, E, R>(key: Key<I, S>, make: Effect<NoInfer<S>, E, R>): Layer<I, E, Exclude<R, Scope>>
} = keyed(fromEffect)

export const empty: Layer<never> = makeLayer(() => succeedEffect(Provided.empty()))

/** Runs an Effect and provides nothing. */
export function effectDiscard<A, E, R>(run: Effect<A, E, R>): Layer<never, E, Exclude<R, Scope>> {
  return memoized(run, Provided.empty)
}

/** The Layer that an Effect gives. */
export function unwrap<ROut, E2, RIn, E, R>(
  make: Effect<Layer<ROut, E2, RIn>, E, R>
): Layer<ROut, E | E2, RIn | Exclude<R, Scope>> {
  const chosen = memoized(make, (layer) => Provided.of("layer", layer))
  return makeLayer((memo) => flatMap(build(chosen, memo), (found) => build(found.lookup("layer") as AnyLayer, memo)))
}

/** Side by side: the layers do not see each other, and the later wins a shared key. */
export function mergeAll<L extends readonly AnyLayer[]>(
  ...layers: L
): Layer<LayerSuccess<L[number]>, LayerError<L[number]>, LayerServices<L[number]>> {
  return makeLayer((memo) => buildAll(layers, memo))
}

type Merged<ROut, E, RIn, L> = Layer<ROut | LayerSuccess<L>, E | LayerError<L>, RIn | LayerServices<L>>

export const merge: {
  <L extends Layers>(that: L): <ROut, E, RIn>(self: Layer<ROut, E, RIn>) => Merged<ROut, E, RIn, Each<L>>
  <ROut, E, RIn, L extends Layers>(self: Layer<ROut, E, RIn>, that: L): Merged<ROut, E, RIn, Each<L>>
} = dual(2, (self: AnyLayer, that: Layers) => makeLayer((memo) => buildAll([self].concat(that), memo)))

type Fed<ROut, E, RIn, L> = Layer<ROut, E | LayerError<L>, LayerServices<L> | Exclude<RIn, LayerSuccess<L>>>

/** `self` sees `inner`; only `self` is passed on. */
export const provide: {
  <L extends Layers>(inner: L): <ROut, E, RIn>(self: Layer<ROut, E, RIn>) => Fed<ROut, E, RIn, Each<L>>
  <ROut, E, RIn, L extends Layers>(self: Layer<ROut, E, RIn>, inner: L): Fed<ROut, E, RIn, Each<L>>
} = dual(
  2,
  (self: AnyLayer, inner: Layers) =>
    makeLayer((memo) => flatMap(buildEither(inner, memo), (given) => seeing(build(self, memo), given)))
)

/** `self` sees `inner`; both are passed on, and `self` wins a shared key. */
export const provideMerge: {
  <L extends Layers>(
    inner: L
  ): <ROut, E, RIn>(self: Layer<ROut, E, RIn>) => Fed<ROut | LayerSuccess<Each<L>>, E, RIn, Each<L>>
  <ROut, E, RIn, L extends Layers>(
    self: Layer<ROut, E, RIn>,
    inner: L
  ): Fed<ROut | LayerSuccess<Each<L>>, E, RIn, Each<L>>
} = dual(
  2,
  (self: AnyLayer, inner: Layers) =>
    makeLayer((memo) =>
      flatMap(buildEither(inner, memo), (given) => map(seeing(build(self, memo), given), (own) => given.merge(own)))
    )
)
