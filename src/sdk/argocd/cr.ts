// The Application custom resource that tells Argo CD about one app.

import { fileNameFor, serializeYaml } from "konfig:host"
import { checked, type Known } from "../core/internal/options.ts"
import { make, type Manifest } from "../core/Manifest.ts"
import type { ApplicationOptions } from "./Application.ts"
import type { AppOfAppsDefaults, AppOfAppsTarget } from "./AppOfApps.ts"
import {
  APPLICATION,
  type ArgoSource,
  checkDestination,
  DEFAULTS,
  type Destination,
  type Settings,
  type SyncPolicy,
  TARGET,
  withoutModulesOptions
} from "./settings.ts"
import { renderedSource } from "./source.ts"

/** The key of the `Loaded` of an app whose Application was read from a manifest. */
export const LOADED: unique symbol = Symbol.for("@konfig.ts/argocd/Loaded")

export interface Loaded {
  /** What was read, for src/estate/placement.rs, which writes it. */
  readonly document: object
  /** Asked once the app's manifests have rendered. If false, the app gets its Application and no folder. */
  isRendered(): boolean
}

export function loadedOf(app: object): Loaded | undefined {
  return (app as { readonly [LOADED]?: Loaded })[LOADED]
}

type Given<Names extends keyof Settings> = { readonly [Name in Names]?: NonNullable<Settings[Name]> }

export interface ApplicationCR {
  readonly apiVersion: "argoproj.io/v1alpha1"
  readonly kind: "Application"
  readonly metadata: Given<"annotations" | "labels" | "finalizers"> & {
    readonly name: string
    readonly namespace: string
  }
  readonly spec: Given<"syncPolicy" | "ignoreDifferences" | "info" | "revisionHistoryLimit"> & {
    readonly destination: {
      readonly namespace: string
      /** Not there if `name` is. */
      readonly server: string
      readonly name?: string
    }
    readonly project: string
    readonly source: ArgoSource
  }
}

export interface CRInput {
  readonly app: ApplicationOptions
  readonly target: AppOfAppsTarget
  readonly defaults?: AppOfAppsDefaults | undefined
}

const INPUT: Known<CRInput> = { app: APPLICATION, target: TARGET, defaults: DEFAULTS }
const LOCAL_CLUSTER = { server: "https://kubernetes.default.svc" }

type Writable<T> = { -readonly [Key in keyof T]: T[Key] }

function overlay<T extends object>(base: T | undefined, over: T | undefined): T | undefined {
  return base && over ? { ...base, ...over } : over ?? base
}

function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined
}

function mergePolicies(base: SyncPolicy, over: SyncPolicy): SyncPolicy {
  const merged: Writable<SyncPolicy> = {}
  const automated = overlay(base.automated, over.automated)
  const syncOptions = over.syncOptions ?? base.syncOptions
  const retry = overlay(base.retry, over.retry)
  const backoff = overlay(base.retry?.backoff, over.retry?.backoff)
  const { managedNamespaceMetadata: inherited } = base
  const { managedNamespaceMetadata: own } = over
  if (automated) merged.automated = automated
  if (syncOptions) merged.syncOptions = syncOptions
  if (retry) merged.retry = retry.backoff ? { ...retry, backoff } : retry
  if (inherited || own) {
    merged.managedNamespaceMetadata = {
      labels: overlay(inherited?.labels, own?.labels),
      annotations: overlay(inherited?.annotations, own?.annotations)
    }
  }
  return merged
}

/** The one member that names the cluster, if `destination` names any. */
function clusterOf(destination: Destination | undefined): Destination | undefined {
  const { server, name } = destination ?? {}
  if (name && !server) return { name }
  return server === undefined || server === null ? undefined : { server }
}

/** Where Argo CD puts those of the app's objects that have no namespace. */
export function namespaceOf(app: ApplicationOptions, defaults: AppOfAppsDefaults | undefined): string {
  return app.destination?.namespace ?? app.namespace ?? defaults?.destination?.namespace
}

function checkedInput(builder: string, input: CRInput): CRInput {
  const usable = checked(builder, { ...input, app: withoutModulesOptions(input.app) }, INPUT)
  checkDestination(builder, "app.", usable.app)
  checkDestination(builder, "defaults.", usable.defaults)
  return usable
}

function crOf({ app, target, defaults = {} }: CRInput): ApplicationCR {
  const metadata: Writable<ApplicationCR["metadata"]> = {
    name: app.name,
    namespace: target.controllerNamespace ?? "argocd"
  }
  const annotations = unlessEmpty(overlay(defaults.annotations, app.annotations))
  const labels = unlessEmpty(overlay(defaults.labels, app.labels))
  const finalizers = unlessEmpty(app.finalizers ?? defaults.finalizers)
  if (annotations) metadata.annotations = annotations
  if (labels) metadata.labels = labels
  if (finalizers) metadata.finalizers = finalizers

  const { path, repoURL, targetRevision, directory } = app.source ?? renderedSource(app.name, target)
  const cluster = clusterOf(app.destination) ?? clusterOf(defaults.destination) ?? LOCAL_CLUSTER
  const spec: Writable<ApplicationCR["spec"]> = {
    destination: { namespace: namespaceOf(app, defaults), ...cluster } as ApplicationCR["spec"]["destination"],
    project: app.project ?? defaults.project ?? "default",
    source: directory ? { path, repoURL, targetRevision, directory } : { path, repoURL, targetRevision }
  }
  const policy = app.syncPolicy && defaults.syncPolicy
    ? mergePolicies(defaults.syncPolicy, app.syncPolicy)
    : app.syncPolicy ?? defaults.syncPolicy
  const ignoreDifferences = unlessEmpty(app.ignoreDifferences ?? defaults.ignoreDifferences)
  const info = unlessEmpty(app.info ?? defaults.info)
  const revisionHistoryLimit = app.revisionHistoryLimit ?? defaults.revisionHistoryLimit
  if (policy) spec.syncPolicy = policy
  if (ignoreDifferences) spec.ignoreDifferences = ignoreDifferences
  if (info) spec.info = info
  if (revisionHistoryLimit !== undefined) spec.revisionHistoryLimit = revisionHistoryLimit
  return { apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata, spec }
}

export function buildCR(input: CRInput): ApplicationCR {
  return crOf(checkedInput("buildCR", input))
}

export function serializeApplicationCR(input: CRInput): string {
  return serializeYaml(crOf(checkedInput("serializeApplicationCR", input)))
}

/** Renders to text, which gives no file when it is listed among an app's manifests. */
export function emitApplicationCR(input: CRInput): Manifest<string> {
  const usable = checkedInput("emitApplicationCR", input)
  return make(() => serializeYaml(crOf(usable)))
}

export function applicationCRFilename(app: Pick<ApplicationOptions, "name">): string {
  return fileNameFor("Application", app.name)
}
