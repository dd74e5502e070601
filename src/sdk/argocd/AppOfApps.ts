// An env as a set of Applications: what an env file exports.

import { buildModules, type Group } from "../core/internal/graph.ts"
import type { ErrorOf, GraphCheck, Residual, ResidualCheck } from "../core/internal/graph-types.ts"
import type { AnyHandle } from "../core/internal/handle.ts"
import { type Effect, map } from "../effect/Effect.ts"
import type { Application, SyncPolicy } from "./Application.ts"

export interface AppOfAppsTarget {
  readonly repoURL: string
  readonly branch: string
  readonly rootPath: string
  /** Where the Application objects go. By default `argocd`. */
  readonly controllerNamespace?: string | undefined
}

/** What applies to each Application that does not say otherwise. */
export interface AppOfAppsDefaults {
  readonly destination?: { readonly server?: string | undefined } | undefined
  readonly project?: string | undefined
  readonly syncPolicy?: SyncPolicy | undefined
}

interface Settings {
  /** The folder of the Application objects. By default `apps`. */
  readonly name?: string | undefined
  readonly target: AppOfAppsTarget
  readonly defaults: AppOfAppsDefaults
}

export interface AppOfAppsResult extends Settings {
  readonly name: string
  readonly apps: readonly Application[]
}

export function make(
  { name = "apps", target, defaults, apps }: Settings & { readonly apps: readonly Application[] }
): AppOfAppsResult {
  return { name, target, defaults, apps }
}

/** Builds the modules in list order. Each sees `provides` and what the modules before it provide. */
export function fromModules<
  const Modules extends readonly AnyHandle<Application>[],
  Out = never,
  E = never,
  In = never
>(
  options: Settings & Group<Modules, Out, E, In> & NoInfer<GraphCheck<Modules, Out, In, "AppOfApps.fromModules">>
): Effect<AppOfAppsResult, E | ErrorOf<Modules[number]>, Residual<Modules, Out, In>>
export function fromModules(options: Settings & Group<readonly AnyHandle<Application>[]>): unknown {
  const { name, target, defaults } = options
  return map(buildModules("AppOfApps.fromModules", options), (apps) => make({ name, target, defaults, apps }))
}

/** Gives `program` back. Its type rejects a program that still needs a dependency. */
export function entrypoint<A, E, R>(
  program: Effect<A, E, R> & NoInfer<ResidualCheck<R, "AppOfApps.fromModules">>
): Effect<A, E, R> {
  return program
}
