// A module that Argo CD syncs as one Application.

import {
  type BuildOptions,
  defineHandle,
  type Handle,
  type Manifests,
  type NamespaceOf
} from "../core/internal/handle.ts"
import type { LiteralName, Need } from "../core/internal/graph-types.ts"
import { CALL, forTarget, type ModuleCall, moduleFunction, settingsOf } from "../core/internal/module-call.ts"
import { checked, type Known } from "../core/internal/options.ts"
import type { CallOptions, Definition, DynamicNsModule, FixedNsModule, Target } from "../core/Module.ts"
import {
  APPLICATION,
  type ArgoSource,
  checkDestination,
  type Destination,
  type IgnoredDifference,
  SETTINGS,
  type Settings,
  SOURCE,
  type SyncPolicy
} from "./settings.ts"

export { load } from "./load.ts"
export type { LoadedHandle, LoadOptions } from "./load.ts"
export type { ArgoSource, Destination, IgnoredDifference, LiteralName, Settings, SyncPolicy }

interface Placed {
  /** By default the folder that the app is written to, by the group's `target` and the cluster. */
  readonly source?: ArgoSource | undefined
}

/** An app that may not have its source yet. */
export interface ApplicationOptions extends Settings, Placed {
  readonly name: string
  readonly namespace: string
  readonly manifests: Manifests
}

/** An app that has a source: its own, or the one that its group has filled in. */
export interface Application extends ApplicationOptions {
  readonly source: ArgoSource
}

export type ApplicationHandle<Name extends string = string, Out = never, E = never, In = never> = Handle<
  Name,
  Application,
  Out,
  E,
  In
>

type Defined = Omit<ApplicationOptions, "manifests"> & { readonly [CALL]?: ModuleCall }

const SETTING_NAMES = Object.keys(SETTINGS) as (keyof Settings)[]
const DEFINE: Known<Omit<ApplicationOptions, "manifests"> & BuildOptions> = {
  name: true,
  namespace: true,
  source: SOURCE,
  build: true,
  provides: true,
  ...SETTINGS
}

function check(builder: string, options: Defined, table: object): void {
  checkDestination(builder, "", checked(builder, forTarget(options, table), table))
}

function application(options: Defined, manifests: Manifests): ApplicationOptions {
  const app: Record<string | symbol, unknown> = { name: options.name, namespace: options.namespace, manifests }
  if (options.source !== undefined) app.source = options.source
  for (const name of SETTING_NAMES) if (options[name] !== undefined) app[name] = options[name]
  if (options[CALL]?.contested.length) app[CALL] = options[CALL]
  return app as unknown as ApplicationOptions
}

export function make(options: Application): Application
export function make(options: ApplicationOptions): ApplicationOptions
export function make(options: ApplicationOptions): ApplicationOptions {
  check("Application.make", options, APPLICATION)
  return application(options, options.manifests)
}

type Own<Name extends string, Ns extends string, Out> = Need<"Application", Name> | NamespaceOf<Ns> | Out

/** A handle for `AppOfApps.fromModules`. The module provides its name, its namespace and all that `provides` does. */
export function define<
  const Name extends string,
  const Ns extends string,
  E = never,
  R = never,
  Out = never,
  ProvidesE = never,
  ProvidesR = never
>(
  options:
    & { readonly name: LiteralName<Name>; readonly namespace: Ns }
    & Placed
    & Settings
    & BuildOptions<E, R, Out, ProvidesE, ProvidesR>
): NoInfer<
  ApplicationHandle<
    Name,
    Need<"App", Name> | Own<Name, Ns, Out>,
    E | ProvidesE,
    Exclude<R, Own<Name, Ns, Out>> | ProvidesR
  >
>
export function define(options: object): unknown {
  check("Application.define", options as Defined, DEFINE)
  return defineHandle(options as ApplicationOptions & BuildOptions, true, application)
}

/** For `Module.fixedNs` and `Module.dynamicNs`. */
export const target: Target<Application, Settings, Placed, "App" | "Application"> & { readonly define: typeof define } =
  { define }
settingsOf.set(define, { ...SETTINGS, source: SOURCE })

type ModuleOptions<Opts> = CallOptions<Settings, Placed, Opts>

/** `Module.fixedNs` for Applications; without a `namespace`, `Module.dynamicNs`. */
export function module<
  const Ns extends string,
  Opts = unknown,
  E = never,
  R = never,
  Out = never,
  ProvidesE = never,
  ProvidesR = never
>(
  wrapper: { readonly namespace: Ns } & Settings & Definition<Opts, E, R, Out, ProvidesE, ProvidesR>
): FixedNsModule<Ns, ModuleOptions<Opts>, Application, "App" | "Application", Out, E | ProvidesE, R, ProvidesR>
export function module<Opts = unknown, E = never, R = never, Out = never, ProvidesE = never, ProvidesR = never>(
  wrapper: Settings & Definition<Opts, E, R, Out, ProvidesE, ProvidesR>
): DynamicNsModule<ModuleOptions<Opts>, Application, "App" | "Application", Out, E | ProvidesE, R, ProvidesR>
export function module(
  wrapper: { readonly namespace?: string } & Definition<never, unknown, unknown, never, unknown, unknown>
): unknown {
  return moduleFunction("Application.module", { ...wrapper, target }, wrapper.namespace !== undefined)
}
