// A module that is only a folder of manifests, for envs that have no Argo CD Applications.

import { type Effect, map } from "../effect/Effect.ts"
import type { EnvCheck, EnvFunction, OrFunction } from "./internal/env-function.ts"
import { buildModules, type Group } from "./internal/graph.ts"
import type { ErrorOf, GraphCheck, LiteralName, Need, Residual, ResidualCheck } from "./internal/graph-types.ts"
import {
  type AnyHandle,
  type BuildOptions,
  defineHandle,
  type Handle,
  type Manifests,
  type NamespaceOf
} from "./internal/handle.ts"
import { forTarget, settingsOf } from "./internal/module-call.ts"
import { checked, type Known } from "./internal/options.ts"
import type { Target } from "./Module.ts"

export type { LiteralName }

export interface Bundle {
  readonly name: string
  readonly namespace?: string | undefined
  readonly manifests: Manifests
}

export interface BundleSetResult {
  readonly name: string
  readonly bundles: readonly Bundle[]
}

export type BundleHandle<Name extends string = string, Out = never, E = never, In = never> = Handle<
  Name,
  Bundle,
  Out,
  E,
  In
>

const MAKE: Known<Bundle> = { name: true, namespace: true, manifests: true }
const MAKE_SET: Known<BundleSetResult> = { name: true, bundles: true }
const DEFINE: Known<Omit<Bundle, "manifests"> & BuildOptions> = {
  name: true,
  namespace: true,
  build: true,
  provides: true
}
const FROM_MODULES: Known<{ name: string } & Group<unknown>> = { name: true, modules: true, provides: true }

function bundle({ name, namespace }: Omit<Bundle, "manifests">, manifests: Manifests): Bundle {
  return namespace === undefined ? { name, manifests } : { name, namespace, manifests }
}

export function make(options: Bundle): Bundle {
  return bundle(checked("Bundle.make", options, MAKE), options.manifests)
}

export function makeSet(
  options: { readonly name?: string | undefined; readonly bundles: readonly Bundle[] }
): BundleSetResult {
  checked("Bundle.makeSet", options, MAKE_SET)
  return { name: options.name ?? "bundles", bundles: options.bundles }
}

/** A handle for `Bundle.fromModules`. The module provides its name, its namespace and all that `provides` does. */
export function define<
  const Name extends string,
  const Ns extends string = never,
  E = never,
  R = never,
  Out = never,
  ProvidesE = never,
  ProvidesR = never
>(
  options:
    & { readonly name: LiteralName<Name>; readonly namespace?: Ns | undefined }
    & BuildOptions<E, R, Out, ProvidesE, ProvidesR>
): NoInfer<
  BundleHandle<
    Name,
    Need<"App", Name> | NamespaceOf<Ns> | Out,
    E | ProvidesE,
    Exclude<R, NamespaceOf<Ns> | Out> | ProvidesR
  >
>
export function define(options: object): unknown {
  checked("Bundle.define", forTarget(options, DEFINE), DEFINE)
  return defineHandle(options as Bundle & BuildOptions, false, bundle)
}

/** For `Module.fixedNs` and `Module.dynamicNs`. */
export const target: Target<Bundle, unknown> & { readonly define: typeof define } = { define }
settingsOf.set(define, {})

/** Builds the modules in list order. Each sees `provides` and what the modules before it provide. */
export function fromModules<const Modules extends readonly AnyHandle<Bundle>[], Out = never, E = never, In = never>(
  options:
    & { readonly name?: string | undefined }
    & Group<Modules, Out, E, In>
    & NoInfer<GraphCheck<Modules, Out, In, "Bundle.fromModules">>
): Effect<BundleSetResult, E | ErrorOf<Modules[number]>, Residual<Modules, Out, In>>
export function fromModules(
  options: { readonly name?: string | undefined } & Group<readonly AnyHandle<Bundle>[]>
): unknown {
  checked("Bundle.fromModules", options, FROM_MODULES)
  return map(buildModules("Bundle.fromModules", options), (bundles) => makeSet({ name: options.name, bundles }))
}

/** Gives back a function of the render context, which may be async. Its parameter needs no type then. */
export function entrypoint<Env extends EnvFunction>(env: Env & NoInfer<EnvCheck<Env, "Bundle.fromModules">>): Env
/** Gives `program` back. Its type rejects a program that still needs a dependency. */
export function entrypoint<A, E, R>(
  program: OrFunction<Effect<A, E, R>> & NoInfer<ResidualCheck<R, "Bundle.fromModules">>
): Effect<A, E, R>
export function entrypoint(program: unknown): unknown {
  return program
}
