// A handle stands for a module before it is built: it is the key of the module's value, with the Layer that builds it.

import type { Key, Service } from "../../effect/Context.ts"
import { type Effect, flatMap, isEffect, map, promise, succeed, suspend } from "../../effect/Effect.ts"
import { makeKey } from "../../effect/internal/extension.ts"
import { build as buildProvided, makeLayer } from "../../effect/internal/layer.ts"
import { effect, empty, type Layer, mergeAll, provideMerge, succeed as give } from "../../effect/Layer.ts"
import { isThenable } from "../../runtime/awaited.ts"
import { madeAt } from "../../runtime/sites.ts"
import { RenderError } from "../errors.ts"
import { at, type CallSite, callSite } from "./call-site.ts"
import type { Need } from "./graph-types.ts"

/** Manifests, or objects that are rendered already. `undefined` gives nothing. */
export type Manifests = readonly unknown[]

export type Built<E, R> = Manifests | Effect<Manifests, E, R>

export interface Handle<Name extends string, Value, Out, E, In> extends Service<Need<"App", Name>, Value> {
  readonly layer: Layer<Out, E, In>
}

export interface AnyHandle<Value = unknown> extends Key<unknown, Value> {
  readonly layer: AnyLayer
}

export type AnyLayer = Layer<never, unknown, unknown>

export type NamespaceOf<Ns extends string> = [Ns] extends [never] ? never : Need<"Namespace", Ns>

export interface BuildOptions<E = unknown, R = unknown, Out = never, ProvidesE = unknown, ProvidesR = unknown> {
  /** Runs once, when the env is built. The function may be async. */
  readonly build: Effect<Manifests, E, R> | (() => Built<E, R> | PromiseLike<Built<E, R>>)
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
  /** Where the project defined the module. */
  readonly site: CallSite
  readonly toValue: (options: never, manifests: Manifests) => unknown
}

type ModuleLayer = AnyLayer & { definition?: Definition }

export function defineHandle<O extends Options>(
  given: O,
  isApplication: boolean,
  toValue: (options: O, manifests: Manifests) => unknown
): unknown {
  const definition = { options: { ...given }, isApplication, site: callSite(), toValue }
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

export function buildValue(definition: Definition): Effect<unknown, unknown, unknown> {
  const { options, site, toValue } = definition
  const { build } = options
  const isFunction = typeof build === "function" && !isEffect(build)
  return map(suspend(() => settle(isFunction ? build() : build, definition)), (built) => {
    if (Array.isArray(built)) return toValue(options as never, madeAt(site, built))
    const message = `The build of the module "${options.name}" must give an array of manifests.`
    throw at(site, new RenderError({ message }))
  })
}

/** Runs Effects and awaits promises, in whatever order they hold one another, until it has a plain value. */
function settle(value: unknown, definition: Definition): Effect<unknown, unknown, unknown> {
  if (isEffect(value)) return flatMap(value, (inner) => settle(inner, definition))
  if (!isThenable(value)) return succeed(value)
  const located = (reason: unknown): Promise<never> => Promise.reject(rejection(reason, definition))
  return flatMap(promise(() => Promise.resolve(value).catch(located)), (inner) => settle(inner, definition))
}

/** The place of the error itself comes first. The module's is for a reason that has none in the project. */
function rejection(reason: unknown, { options, site }: Definition): unknown {
  if (reason instanceof Error) return at(`${reason.stack}\n${site ?? ""}`, reason)
  return at(site, new RenderError({ message: `The build of the module "${options.name}" failed.`, cause: reason }))
}

function layerOf(handle: Key<unknown, unknown>, definition: Definition): AnyLayer {
  const own = Array.from(addOwnKeys(definition, new Map()), ([key, value]) => give(makeKey(key), value))
  return provideMerge(effect(handle, buildValue(definition)), mergeAll(...own, definition.options.provides ?? empty))
}
