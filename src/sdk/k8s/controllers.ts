// The objects that run pods.

import type { Manifest } from "../core/Manifest.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { type Meta, meta, resource } from "./internal/resource.ts"
import type { PodSpec, Selector } from "./pod.ts"

export interface DeploymentOptions extends Meta, K8s.DeploymentSpec<PodSpec> {}

export interface PodSetDeploymentOptions extends Omit<DeploymentOptions, "selector"> {
  readonly podSet: Selector
}

function deploymentOf(
  options: Omit<DeploymentOptions, "selector">,
  selector: K8s.LabelSelector,
  template: K8s.PodTemplateSpec
): K8s.Deployment {
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: meta(options),
    spec: {
      replicas: options.replicas,
      selector,
      template,
      strategy: options.strategy,
      revisionHistoryLimit: options.revisionHistoryLimit,
      progressDeadlineSeconds: options.progressDeadlineSeconds,
      minReadySeconds: options.minReadySeconds
    }
  }
}

/** A Deployment that selects `matchLabels`, and whose pods carry them. */
export function deploymentFor(
  matchLabels: K8s.StringMap,
  options: Omit<DeploymentOptions, "selector">
): K8s.Deployment {
  const { metadata, spec } = options.template
  const labels = { ...metadata?.labels, ...matchLabels }
  return deploymentOf(options, { matchLabels }, { metadata: { labels, annotations: metadata?.annotations }, spec })
}

const deployment = (options: DeploymentOptions): K8s.Deployment =>
  deploymentOf(options, options.selector, options.template)
const podSetDeployment = (options: PodSetDeploymentOptions): K8s.Deployment =>
  deploymentFor(options.podSet.labels, options)

export const Deployment: {
  make(options: DeploymentOptions): Manifest<K8s.Deployment>
  /** Takes the selector, and the pods' labels, from `podSet`. */
  fromPodSet(options: PodSetDeploymentOptions): Manifest<K8s.Deployment>
} = guard<typeof Deployment>("Deployment", {
  make: (options) => resource(deployment, options),
  fromPodSet: (options) => resource(podSetDeployment, options)
})

export interface StatefulSetOptions extends Meta, K8s.StatefulSetSpec<PodSpec> {}

function statefulSet(options: StatefulSetOptions): K8s.StatefulSet {
  const { replicas, selector, template, serviceName, volumeClaimTemplates, podManagementPolicy, updateStrategy } =
    options
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: meta(options),
    spec: { replicas, selector, template, serviceName, volumeClaimTemplates, podManagementPolicy, updateStrategy }
  }
}

export const StatefulSet: {
  make(options: StatefulSetOptions): Manifest<K8s.StatefulSet>
} = guard<typeof StatefulSet>("StatefulSet", { make: (options) => resource(statefulSet, options) })

export interface JobOptions extends Meta, K8s.JobBasics<PodSpec> {}

function job(options: JobOptions): K8s.Job {
  const { template, parallelism, completions, backoffLimit, activeDeadlineSeconds, ttlSecondsAfterFinished, suspend } =
    options
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: meta(options),
    spec: { template, parallelism, completions, backoffLimit, activeDeadlineSeconds, ttlSecondsAfterFinished, suspend }
  }
}

export const Job: {
  make(options: JobOptions): Manifest<K8s.Job>
} = guard<typeof Job>("Job", { make: (options) => resource(job, options) })

export interface CronJobOptions extends Meta, K8s.CronJobSpec<PodSpec> {}

export function cronJob(options: CronJobOptions): K8s.CronJob {
  return {
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata: meta(options),
    spec: {
      schedule: options.schedule,
      jobTemplate: options.jobTemplate,
      concurrencyPolicy: options.concurrencyPolicy,
      successfulJobsHistoryLimit: options.successfulJobsHistoryLimit,
      failedJobsHistoryLimit: options.failedJobsHistoryLimit,
      startingDeadlineSeconds: options.startingDeadlineSeconds,
      suspend: options.suspend
    }
  }
}

export const CronJob: {
  make(options: CronJobOptions): Manifest<K8s.CronJob>
} = guard<typeof CronJob>("CronJob", { make: (options) => resource(cronJob, options) })
