// A module that Argo CD syncs as one Application.

import {
  type BuildOptions,
  defineHandle,
  type Handle,
  type Manifests,
  type NamespaceOf
} from "../core/internal/handle.ts"
import type { LiteralName, Need } from "../core/internal/graph-types.ts"
import {
  type Definition,
  dynamicNs,
  type DynamicNsModule,
  fixedNs,
  type FixedNsModule,
  type Target
} from "../core/Module.ts"

export type { LiteralName }

/** Where Argo CD reads the app's rendered files. */
export interface ArgoSource {
  readonly repoURL: string
  readonly targetRevision: string
  readonly path: string
}

type Optional<Fields> = { readonly [Name in keyof Fields]?: Fields[Name] | undefined }

export interface SyncPolicy extends
  Optional<{
    automated: Optional<{ prune: boolean; selfHeal: boolean; allowEmpty: boolean }>
    syncOptions: readonly string[]
    retry: Optional<{ limit: number; backoff: Optional<{ duration: string; factor: number; maxDuration: string }> }>
  }>
{}

/** `project` and `syncPolicy` are laid over the group's `defaults`. */
export interface Settings
  extends Optional<{ project: string; syncPolicy: SyncPolicy; annotations: Readonly<Record<string, string>> }>
{}

interface Placed {
  readonly source: ArgoSource
}

export interface Application extends Settings, Placed {
  readonly name: string
  readonly namespace: string
  readonly manifests: Manifests
}

export type ApplicationHandle<Name extends string = string, Out = never, E = never, In = never> = Handle<
  Name,
  Application,
  Out,
  E,
  In
>

function application(options: Omit<Application, "manifests">, manifests: Manifests): Application {
  const app: { -readonly [Key in keyof Application]: Application[Key] } = {
    name: options.name,
    namespace: options.namespace,
    manifests,
    source: options.source
  }
  if (options.project !== undefined) app.project = options.project
  if (options.syncPolicy !== undefined) app.syncPolicy = options.syncPolicy
  if (options.annotations !== undefined) app.annotations = options.annotations
  return app
}

export function make(options: Application): Application {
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
  return defineHandle(options as Application & BuildOptions, true, application)
}

/** For `Module.fixedNs` and `Module.dynamicNs`. */
export const target: Target<Application, Settings, Placed, "App" | "Application"> & { readonly define: typeof define } =
  { define }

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
): FixedNsModule<Ns, Settings & Placed & Opts, Application, "App" | "Application", Out, E | ProvidesE, R, ProvidesR>
export function module<Opts = unknown, E = never, R = never, Out = never, ProvidesE = never, ProvidesR = never>(
  wrapper: Settings & Definition<Opts, E, R, Out, ProvidesE, ProvidesR>
): DynamicNsModule<Settings & Placed & Opts, Application, "App" | "Application", Out, E | ProvidesE, R, ProvidesR>
export function module(
  wrapper: { readonly namespace?: string } & Definition<never, unknown, unknown, never, unknown, unknown>
): unknown {
  const { namespace } = wrapper
  return namespace === undefined ? dynamicNs({ ...wrapper, target }) : fixedNs({ ...wrapper, namespace, target })
}
