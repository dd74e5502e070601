// A handle stands for a module before it is built: it is the key of the module's value, with the Layer that builds it.

import type { Key, Service } from "../../effect/Context.ts"
import { type Effect, flatMap, isEffect, map, succeed, suspend } from "../../effect/Effect.ts"
import { makeKey } from "../../effect/internal/extension.ts"
import { build as buildProvided, makeLayer } from "../../effect/internal/layer.ts"
import { effect, empty, type Layer, mergeAll, provideMerge, succeed as give } from "../../effect/Layer.ts"
import { RenderError } from "../errors.ts"
import type { Need } from "./graph-types.ts"

/** Manifests, or objects that are rendered already. `undefined` gives nothing. */
export type Manifests = readonly unknown[]

export interface Handle<Name extends string, Value, Out, E, In> extends Service<Need<"App", Name>, Value> {
  readonly layer: Layer<Out, E, In>
}

export interface AnyHandle<Value = unknown> extends Key<unknown, Value> {
  readonly layer: AnyLayer
}

export type AnyLayer = Layer<never, unknown, unknown>

export type NamespaceOf<Ns extends string> = [Ns] extends [never] ? never : Need<"Namespace", Ns>

export interface BuildOptions<E = unknown, R = unknown, Out = never, ProvidesE = unknown, ProvidesR = unknown> {
  /** Runs once, when the env is built. */
  readonly build: Effect<Manifests, E, R> | (() => Manifests)
  readonly provides?: Layer<Out, ProvidesE, ProvidesR> | undefined
}

interface Options extends BuildOptions {
  readonly name: string
  readonly namespace?: string | undefined
}

/** A module in parts, so that the graph knows what it provides even when its build fails. */
export interface Definition {
  readonly options: Options
  readonly isApplication: boolean
  readonly toValue: (options: never, manifests: Manifests) => unknown
}

type ModuleLayer = AnyLayer & { definition?: Definition }

export function defineHandle<O extends Options>(
  given: O,
  isApplication: boolean,
  toValue: (options: O, manifests: Manifests) => unknown
): unknown {
  const definition = { options: { ...given }, isApplication, toValue }
  const handle: Service<unknown, unknown> & { layer?: AnyLayer } = makeKey(`App:${given.name}`)
  // The graph works from the definition, so the whole layer is put together only if something else builds it.
  let whole: AnyLayer | undefined
  const layer: ModuleLayer = makeLayer((memo) => buildProvided(whole ??= layerOf(handle, definition), memo))
  layer.definition = definition
  handle.layer = layer
  return handle
}

/** `undefined` for a layer that the project has put in the place of a handle's own. */
export function definitionOf(layer: ModuleLayer): Definition | undefined {
  return layer.definition
}

/** Adds what a module provides by being there: its namespace, and its name as an Application. */
export function addOwnKeys(
  { options, isApplication }: Definition,
  provided: Map<string, unknown>
): Map<string, unknown> {
  if (isApplication) provided.set(`Application:${options.name}`, options.name)
  if (options.namespace !== undefined) provided.set(`Namespace:${options.namespace}`, options.namespace)
  return provided
}

export function buildValue({ options, toValue }: Definition): Effect<unknown, unknown, unknown> {
  const { build } = options
  const manifests = isEffect(build) ? build : flatMap(suspend(() => succeed((build as () => unknown)())), runIfEffect)
  return map(manifests, (built) => {
    if (Array.isArray(built)) return toValue(options as never, built)
    throw new RenderError({ message: `The build of the module "${options.name}" must give an array of manifests.` })
  })
}

function runIfEffect(value: unknown): Effect<unknown, unknown, unknown> {
  return isEffect(value) ? value : succeed(value)
}

function layerOf(handle: Key<unknown, unknown>, definition: Definition): AnyLayer {
  const own = Array.from(addOwnKeys(definition, new Map()), ([key, value]) => give(makeKey(key), value))
  return provideMerge(effect(handle, buildValue(definition)), mergeAll(...own, definition.options.provides ?? empty))
}
