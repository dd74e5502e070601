// Giving services to an Effect, and cleaning up after it.

import { none, type Option, some } from "../../Option.ts"
import {
  type AnyEffect,
  defer,
  type Effect,
  type Exit,
  flatMap,
  isEffect,
  map,
  succeed,
  withServices
} from "../core.ts"
import { checkOptions, dual, dualWhen } from "../function.ts"
import { findService, type Key } from "../key.ts"
import { type AnyLayer, type LayerError, type LayerServices, type LayerSuccess, provideLayers } from "../layer.ts"
import { inScope, onExit, type Scope, ScopeKey, usingScope } from "../scope.ts"
import { addService, MISSING } from "../services.ts"

type Given<A, E, R, L> = Effect<A, E | LayerError<L>, LayerServices<L> | Exclude<R, LayerSuccess<L>>>

/** Builds the layers, runs `self` with their services and the outer ones, and releases what the layers acquired. */
export const provide: {
  <L extends AnyLayer>(layer: L): <A, E, R>(self: Effect<A, E, R>) => Given<A, E, R, L>
  <const L extends readonly AnyLayer[]>(layers: L): <A, E, R>(self: Effect<A, E, R>) => Given<A, E, R, L[number]>
  <A, E, R, L extends AnyLayer>(self: Effect<A, E, R>, layer: L): Given<A, E, R, L>
  <A, E, R, const L extends readonly AnyLayer[]>(self: Effect<A, E, R>, layers: L): Given<A, E, R, L[number]>
} = dualWhen(isEffect, (self, layers, options) => {
  checkOptions("Effect.provide", options, [])
  return provideLayers(self, layers)
})

export const provideService: {
  <I, S>(key: Key<I, S>, value: NoInfer<S>): <A, E, R>(self: Effect<A, E, R>) => Effect<A, E, Exclude<R, I>>
  <A, E, R, I, S>(self: Effect<A, E, R>, key: Key<I, S>, value: NoInfer<S>): Effect<A, E, Exclude<R, I>>
} = dual(3, (self, key, value) => withServices(self, (outer) => addService(outer, key.key, value)))

export function service<I, S>(key: Key<I, S>): Effect<S, never, I> {
  return key
}

export function serviceOption<I, S>(key: Key<I, S>): Effect<Option<S>> {
  return defer((services) => {
    const value = findService(key, services)
    return succeed(value === MISSING ? none() : some(value))
  })
}

/** Runs the finalizers that `self` adds when it ends, last added first. */
export function scoped<A, E, R>(self: Effect<A, E, R>): Effect<A, E, Exclude<R, Scope>> {
  return usingScope((scope) => inScope(self, scope))
}

/** The finalizer sees the services in force where it was added. */
export function addFinalizer<R>(
  finalizer: (exit: Exit<unknown, unknown>) => Effect<unknown, never, R>
): Effect<void, never, R | Scope> {
  return flatMap(
    ScopeKey,
    (scope) => defer((services) => scope.add((outcome) => withServices(finalizer(outcome), () => services)))
  )
}

export function acquireRelease<A, E, R, R2>(
  acquire: Effect<A, E, R>,
  release: (resource: A, exit: Exit<unknown, unknown>) => Effect<unknown, never, R2>
): Effect<A, E, R | R2 | Scope> {
  // The scope is asked for first, so that nothing is acquired which could not be released.
  return flatMap(
    ScopeKey,
    () => flatMap(acquire, (resource) => map(addFinalizer((outcome) => release(resource, outcome)), () => resource))
  )
}

export const ensuring: {
  <R2>(finalizer: Effect<unknown, never, R2>): <A, E, R>(self: Effect<A, E, R>) => Effect<A, E, R | R2>
  <A, E, R, R2>(self: Effect<A, E, R>, finalizer: Effect<unknown, never, R2>): Effect<A, E, R | R2>
} = dual(2, (self: AnyEffect, finalizer: AnyEffect) => onExit(self, () => finalizer))
