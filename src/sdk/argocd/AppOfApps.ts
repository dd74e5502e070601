// An env as a set of Applications: what an env file exports.

import { type CallSite, callSite } from "../core/internal/call-site.ts"
import { buildModules, type Group } from "../core/internal/graph.ts"
import type { ErrorOf, GraphCheck, Residual, ResidualCheck } from "../core/internal/graph-types.ts"
import type { AnyHandle } from "../core/internal/handle.ts"
import { checked, type Known, reportOption } from "../core/internal/options.ts"
import { type Effect, map } from "../effect/Effect.ts"
import type { Application } from "./Application.ts"
import { namespaceOf } from "./cr.ts"
import { APPLICATION, checkDestination, DEFAULTS, type Settings as AppSettings, TARGET } from "./settings.ts"

export interface AppOfAppsTarget {
  readonly repoURL: string
  readonly branch: string
  readonly rootPath: string
  /** Where the Application objects go. By default `argocd`. */
  readonly controllerNamespace?: string | undefined
}

/** What applies to each Application that does not say otherwise. */
export interface AppOfAppsDefaults extends AppSettings {}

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

const SETTINGS: Known<Settings> = { name: true, target: TARGET, defaults: DEFAULTS }
const MAKE: Known<AppOfAppsResult> = { ...SETTINGS, apps: APPLICATION }
const FROM_MODULES: Known<Settings & Group<unknown>> = { ...SETTINGS, modules: true, provides: true }

function result(builder: string, settings: Settings, apps: readonly Application[], site: CallSite): AppOfAppsResult {
  const { name = "apps", target, defaults } = settings
  checkDestination(builder, "defaults.", defaults, site)
  const namespace = defaults?.destination?.namespace
  if (namespace !== undefined && apps.length > 0 && apps.every((app) => namespaceOf(app, defaults) !== namespace)) {
    reportOption(builder, "defaults.destination.namespace", "is ignored, since each app has its own namespace", site)
  }
  return { name, target, defaults, apps }
}

export function make(options: Settings & { readonly apps: readonly Application[] }): AppOfAppsResult {
  checked("AppOfApps.make", options, MAKE)
  return result("AppOfApps.make", options, options.apps, callSite())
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
  const builder = "AppOfApps.fromModules"
  checked(builder, options, FROM_MODULES)
  const settings = { ...options }
  const site = callSite()
  return map(buildModules(builder, options), (apps) => result(builder, settings, apps, site))
}

/** Gives `program` back. Its type rejects a program that still needs a dependency. */
export function entrypoint<A, E, R>(
  program: Effect<A, E, R> & NoInfer<ResidualCheck<R, "AppOfApps.fromModules">>
): Effect<A, E, R> {
  return program
}
