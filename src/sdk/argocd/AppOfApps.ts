// An env as a set of Applications: what an env file exports.

import { at, type CallSite, callSite } from "../core/internal/call-site.ts"
import type { EnvCheck, EnvFunction, OrFunction } from "../core/internal/env-function.ts"
import { buildModules, type Group } from "../core/internal/graph.ts"
import type { ErrorOf, GraphCheck, Residual, ResidualCheck } from "../core/internal/graph-types.ts"
import type { AnyHandle } from "../core/internal/handle.ts"
import { checked, type Known, reportOption } from "../core/internal/options.ts"
import { type Effect, map } from "../effect/Effect.ts"
import type { Application, ApplicationOptions } from "./Application.ts"
import { loadedOf, namespaceOf } from "./cr.ts"
import { APPLICATION, checkDestination, DEFAULTS, type Settings as AppSettings, TARGET } from "./settings.ts"
import { renderedSource } from "./source.ts"

/** Where Argo CD finds the render. An app without a `source` gets one from this. */
export interface AppOfAppsTarget {
  readonly repoURL: string
  readonly branch: string
  /** The env's folder, from the top of the repository. konfig adds the cluster's folder and the app's. */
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
  readonly defaults?: AppOfAppsDefaults | undefined
}

export interface AppOfAppsResult extends Settings {
  readonly name: string
  readonly defaults: AppOfAppsDefaults
  readonly apps: readonly Application[]
}

const SETTINGS: Known<Settings> = { name: true, target: TARGET, defaults: DEFAULTS }
const MAKE: Known<AppOfAppsResult> = { ...SETTINGS, apps: APPLICATION }
const FROM_MODULES: Known<Settings & Group<unknown>> = { ...SETTINGS, modules: true, provides: true }

/** `app`, with the source that follows from `target` if it has none of its own. */
function placed(app: ApplicationOptions, target: AppOfAppsTarget, site: CallSite): Application {
  // The driver says what is wrong with a value that is no app.
  if (typeof app?.name !== "string" || app.source != null || loadedOf(app)) return app as Application
  try {
    return { ...app, source: renderedSource(app.name, target) }
  } catch (error) {
    throw at(site, error)
  }
}

function result(builder: string, settings: Settings, apps: readonly Application[], site: CallSite): AppOfAppsResult {
  const { name = "apps", target, defaults = {} } = settings
  checkDestination(builder, "defaults.", defaults, site)
  const namespace = defaults?.destination?.namespace
  if (namespace !== undefined && apps.length > 0 && apps.every((app) => namespaceOf(app, defaults) !== namespace)) {
    reportOption(builder, "defaults.destination.namespace", "is ignored, since each app has its own namespace", site)
  }
  return { name, target, defaults, apps }
}

export function make(options: Settings & { readonly apps: readonly ApplicationOptions[] }): AppOfAppsResult {
  checked("AppOfApps.make", options, MAKE)
  const site = callSite()
  const { apps, target } = options
  const lacksSource = Array.isArray(apps) && apps.some((app) => app?.source == null)
  const whole = lacksSource ? apps.map((app) => placed(app, target, site)) : (apps as readonly Application[])
  return result("AppOfApps.make", options, whole, site)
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
  const built = buildModules(builder, options, (app) => placed(app, settings.target, site))
  return map(built, (apps) => result(builder, settings, apps, site))
}

/** Gives back a function of the render context, which may be async. Its parameter needs no type then. */
export function entrypoint<Env extends EnvFunction>(env: Env & NoInfer<EnvCheck<Env, "AppOfApps.fromModules">>): Env
/** Gives `program` back. Its type rejects a program that still needs a dependency. */
export function entrypoint<A, E, R>(
  program: OrFunction<Effect<A, E, R>> & NoInfer<ResidualCheck<R, "AppOfApps.fromModules">>
): Effect<A, E, R>
export function entrypoint(program: unknown): unknown {
  return program
}
