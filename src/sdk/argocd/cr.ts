// The Application custom resource that tells Argo CD about one app.

import { fileNameFor, serializeYaml } from "konfig:host"
import { make, type Manifest } from "../core/Manifest.ts"
import type { Application, ArgoSource, SyncPolicy } from "./Application.ts"
import type { AppOfAppsDefaults, AppOfAppsTarget } from "./AppOfApps.ts"

export interface ApplicationCR {
  readonly apiVersion: "argoproj.io/v1alpha1"
  readonly kind: "Application"
  readonly metadata: {
    readonly name: string
    readonly namespace: string
    readonly annotations?: Readonly<Record<string, string>>
  }
  readonly spec: {
    readonly destination: { readonly namespace: string; readonly server: string }
    readonly project: string
    readonly source: ArgoSource
    readonly syncPolicy?: SyncPolicy
  }
}

export interface CRInput {
  readonly app: Application
  readonly target: AppOfAppsTarget
  readonly defaults: AppOfAppsDefaults
}

type Writable<T> = { -readonly [Key in keyof T]: T[Key] }

function overlay<T extends object>(base: T | undefined, over: T | undefined): T | undefined {
  return base && over ? { ...base, ...over } : over ?? base
}

function mergePolicies(base: SyncPolicy, over: SyncPolicy): SyncPolicy {
  const merged: Writable<SyncPolicy> = {}
  const automated = overlay(base.automated, over.automated)
  const syncOptions = over.syncOptions ?? base.syncOptions
  const retry = overlay(base.retry, over.retry)
  const backoff = overlay(base.retry?.backoff, over.retry?.backoff)
  if (automated) merged.automated = automated
  if (syncOptions) merged.syncOptions = syncOptions
  if (retry) merged.retry = retry.backoff ? { ...retry, backoff } : retry
  return merged
}

export function buildCR({ app, target, defaults }: CRInput): ApplicationCR {
  const { source, annotations } = app
  const metadata: Writable<ApplicationCR["metadata"]> = {
    name: app.name,
    namespace: target.controllerNamespace ?? "argocd"
  }
  if (annotations && Object.keys(annotations).length > 0) metadata.annotations = annotations
  const spec: Writable<ApplicationCR["spec"]> = {
    destination: { namespace: app.namespace, server: defaults.destination?.server ?? "https://kubernetes.default.svc" },
    project: app.project ?? defaults.project ?? "default",
    source: { path: source.path, repoURL: source.repoURL, targetRevision: source.targetRevision }
  }
  const policy = app.syncPolicy && defaults.syncPolicy
    ? mergePolicies(defaults.syncPolicy, app.syncPolicy)
    : app.syncPolicy ?? defaults.syncPolicy
  if (policy) spec.syncPolicy = policy
  return { apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata, spec }
}

export function serializeApplicationCR(input: CRInput): string {
  return serializeYaml(buildCR(input))
}

/** Renders to text, which gives no file when it is listed among an app's manifests. */
export function emitApplicationCR(input: CRInput): Manifest<string> {
  return make(() => serializeApplicationCR(input))
}

export function applicationCRFilename(app: Pick<Application, "name">): string {
  return fileNameFor("Application", app.name)
}
