// What an Application can be told, on the app or in the group's `defaults`, and the checks of those options.

import type { CallSite } from "../core/internal/call-site.ts"
import { CALL, type ModuleCall } from "../core/internal/module-call.ts"
import { checked, type Known, NEWER, reportOption } from "../core/internal/options.ts"
import type { ApplicationOptions } from "./Application.ts"
import type { AppOfAppsTarget } from "./AppOfApps.ts"

type Optional<Fields> = { readonly [Name in keyof Fields]?: Fields[Name] | undefined }
type Strings = Readonly<Record<string, string>>

/** Where Argo CD reads the app's rendered files. */
export interface ArgoSource {
  readonly repoURL: string
  readonly targetRevision: string
  readonly path: string
  /** Needs edition 2. */
  readonly directory?: Optional<{ recurse: boolean; include: string; exclude: string; jsonnet: object }> | undefined
}

/** A cluster, by its `server` or by its `name` in Argo CD. An app's `namespace` here takes the place of its own. */
export interface Destination extends Optional<{ server: string; name: string; namespace: string }> {}

export interface SyncPolicy extends
  Optional<{
    automated: Optional<{ enabled: boolean; prune: boolean; selfHeal: boolean; allowEmpty: boolean }>
    syncOptions: readonly string[]
    retry: Optional<{
      limit: number
      refresh: boolean
      backoff: Optional<{ duration: string; factor: number; maxDuration: string }>
    }>
    managedNamespaceMetadata: Optional<{ labels: Strings; annotations: Strings }>
  }>
{}

export interface IgnoredDifference extends
  Optional<{
    group: string
    name: string
    namespace: string
    jsonPointers: readonly string[]
    jqPathExpressions: readonly string[]
    managedFieldsManagers: readonly string[]
  }>
{
  readonly kind: string
}

/** An app's mappings are laid over those of the group's `defaults`. Its lists and other values replace them. */
export interface Settings extends
  Optional<{
    project: string
    destination: Destination
    syncPolicy: SyncPolicy
    annotations: Strings
    labels: Strings
    finalizers: readonly string[]
    ignoreDifferences: readonly IgnoredDifference[]
    info: readonly { readonly name: string; readonly value: string }[]
    revisionHistoryLimit: number
  }>
{}

export const SETTINGS: Known<Settings> = {
  project: true,
  destination: { server: true, name: true, namespace: true },
  syncPolicy: {
    automated: { enabled: true, prune: true, selfHeal: true, allowEmpty: true },
    syncOptions: true,
    retry: { limit: true, refresh: true, backoff: { duration: true, factor: true, maxDuration: true } },
    managedNamespaceMetadata: { labels: true, annotations: true }
  },
  annotations: true,
  labels: true,
  finalizers: true,
  ignoreDifferences: {
    group: true,
    kind: true,
    name: true,
    namespace: true,
    jsonPointers: true,
    jqPathExpressions: true,
    managedFieldsManagers: true
  },
  info: { name: true, value: true },
  revisionHistoryLimit: true
}

export const SOURCE: Known<ArgoSource> = { repoURL: true, targetRevision: true, path: true, directory: NEWER }
export const DEFAULTS: Known<Settings> = { ...SETTINGS, annotations: NEWER }
export const TARGET: Known<AppOfAppsTarget> = { repoURL: true, branch: true, rootPath: true, controllerNamespace: true }
export const APPLICATION: Known<ApplicationOptions> = {
  name: true,
  namespace: true,
  manifests: true,
  source: SOURCE,
  ...SETTINGS
}

const reported = new WeakSet<Destination>()

/** The path and the problem, if the Application would not get the cluster that `destination` is meant to name. */
function flawOf(destination: Destination): readonly [path: string, problem: string] | undefined {
  if (Array.isArray(destination)) return ["destination", "must hold one object, not a list"]
  const { server, name } = destination
  // Argo CD refuses a destination with both. konfig.ts takes the server, and so do we.
  if (server && name) return ["destination.name", `is ignored, since "server" is given too; give one of them`]
  return !server && name === "" ? ["destination.name", "is empty, so it names no cluster"] : undefined
}

export function checkDestination(builder: string, prefix: string, settings?: Settings, site?: CallSite): void {
  const destination = settings?.destination
  const flaw = destination && flawOf(destination)
  if (!flaw || reported.has(destination)) return
  reportOption(builder, prefix + flaw[0], flaw[1], site)
  reported.add(destination)
}

/**
 * Decides the contested options of the module call that made `app`, which can be done only once it is rendered. One
 * that the module's `build` has read is the module's own.
 */
export function withoutModulesOptions(app: ApplicationOptions & { readonly [CALL]?: ModuleCall }): ApplicationOptions {
  const call = app[CALL]
  if (call === undefined) return app
  const { builder, opts, site } = call
  const decided: Record<string, unknown> = { ...app }
  const unread: Record<string, unknown> = {}
  for (const name of call.contested.filter((contested) => decided[contested] === opts[contested])) {
    if (!call.read.has(name)) {
      unread[name] = opts[name]
      continue
    }
    decided[name] = call.settings[name]
    // These two decide where Argo CD deploys and what it deletes, so a project that did mean them must hear of it.
    const namesCluster = name === "destination" && (app.destination?.server || app.destination?.name)
    if (namesCluster || (name === "finalizers" && Array.isArray(app.finalizers))) {
      const problem = "is read by the module's build, so in edition 1 the Application does not get it"
      reportOption(builder, name, problem, site)
    }
  }
  checkDestination(builder, "", checked(builder, unread, SETTINGS, site), site)
  return decided as unknown as ApplicationOptions
}
