// The type parameter `Pod` lets the builders ask for a stricter pod spec than the one that they render.

import type { IntOrString, LabelSelector, ObjectMeta, OneOf, Optional, Resource } from "./meta.ts"
import type { PodSpec, PodTemplateSpec } from "./pod.ts"
import type { PersistentVolumeClaimTemplate } from "./storage.ts"

export interface DeploymentStrategy extends
  Optional<{
    type: OneOf<"RollingUpdate" | "Recreate">
    rollingUpdate: Optional<{ maxSurge: IntOrString; maxUnavailable: IntOrString }>
  }>
{}

export interface DeploymentSpec<Pod = PodSpec> extends
  Optional<{
    replicas: number
    strategy: DeploymentStrategy
    revisionHistoryLimit: number
    progressDeadlineSeconds: number
    minReadySeconds: number
    paused: boolean
  }>
{
  readonly selector: LabelSelector
  readonly template: PodTemplateSpec<Pod>
}

export interface Deployment extends Resource<"Deployment"> {
  readonly spec: DeploymentSpec
}

export interface StatefulSetUpdateStrategy extends
  Optional<{
    type: OneOf<"RollingUpdate" | "OnDelete">
    rollingUpdate: Optional<{ partition: number; maxUnavailable: IntOrString }>
  }>
{}

export interface StatefulSetSpec<Pod = PodSpec> extends
  Optional<{
    replicas: number
    serviceName: string
    volumeClaimTemplates: readonly PersistentVolumeClaimTemplate[]
    podManagementPolicy: OneOf<"OrderedReady" | "Parallel">
    updateStrategy: StatefulSetUpdateStrategy
    minReadySeconds: number
    revisionHistoryLimit: number
    ordinals: Optional<{ start: number }>
    persistentVolumeClaimRetentionPolicy: Optional<Record<"whenDeleted" | "whenScaled", OneOf<"Retain" | "Delete">>>
  }>
{
  readonly selector: LabelSelector
  readonly template: PodTemplateSpec<Pod>
}

export interface StatefulSet extends Resource<"StatefulSet"> {
  readonly spec: StatefulSetSpec
}

/** The fields of a Job's spec that `Job.make` takes in every edition. */
export interface JobBasics<Pod = PodSpec> extends
  Optional<{
    parallelism: number
    completions: number
    backoffLimit: number
    activeDeadlineSeconds: number
    ttlSecondsAfterFinished: number
    suspend: boolean
  }>
{
  readonly template: PodTemplateSpec<Pod>
}

export interface JobSpec<Pod = PodSpec> extends
  JobBasics<Pod>,
  Optional<{
    completionMode: OneOf<"NonIndexed" | "Indexed">
    backoffLimitPerIndex: number
    maxFailedIndexes: number
    podFailurePolicy: object
    podReplacementPolicy: string
    successPolicy: object
    selector: LabelSelector
    manualSelector: boolean
    managedBy: string
  }>
{}

export interface Job extends Resource<"Job"> {
  readonly spec: JobSpec
}

export interface CronJobSpec<Pod = PodSpec> extends
  Optional<{
    concurrencyPolicy: OneOf<"Allow" | "Forbid" | "Replace">
    successfulJobsHistoryLimit: number
    failedJobsHistoryLimit: number
    startingDeadlineSeconds: number
    suspend: boolean
    timeZone: string
  }>
{
  readonly schedule: string
  readonly jobTemplate: { readonly metadata?: ObjectMeta | undefined; readonly spec: JobSpec<Pod> }
}

export interface CronJob extends Resource<"CronJob"> {
  readonly spec: CronJobSpec
}
