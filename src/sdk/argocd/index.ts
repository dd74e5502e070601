// @konfig.ts/argocd: modules that are Argo CD Applications.

export * as Application from "./Application.ts"
export * as AppOfApps from "./AppOfApps.ts"
export * as Sync from "./Sync.ts"
export { applicationCRFilename, buildCR, emitApplicationCR, serializeApplicationCR } from "./cr.ts"

export type { ApplicationHandle, ArgoSource, Destination, IgnoredDifference, SyncPolicy } from "./Application.ts"
export type { AppOfAppsDefaults, AppOfAppsResult, AppOfAppsTarget } from "./AppOfApps.ts"
export type { ApplicationCR } from "./cr.ts"
export type { LoadedHandle, LoadOptions } from "./load.ts"
export type { HookPhase } from "./Sync.ts"
