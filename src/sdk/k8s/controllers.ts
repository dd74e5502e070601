// The objects that run pods.

import { checked, type Known, NEWER, reportOption } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { CRON_JOB, DEPLOYMENT, JOB, newerBut, pick } from "./internal/fields.ts"
import { META, type Meta, meta, resource } from "./internal/resource.ts"
import type { PodSpec, Selector } from "./pod.ts"

export interface DeploymentOptions extends Meta, K8s.DeploymentSpec<PodSpec> {}

export interface PodSetDeploymentOptions extends Omit<DeploymentOptions, "selector"> {
  readonly podSet: Selector
}

const TUNING: Known<Omit<DeploymentOptions, "selector" | "template">> = { ...META, ...DEPLOYMENT, paused: NEWER }
const DEPLOYMENT_MAKE: Known<DeploymentOptions> = { ...TUNING, selector: true, template: true }
export const POD_SET_DEPLOYMENT: Known<PodSetDeploymentOptions> = {
  ...TUNING,
  podSet: true,
  template: {
    spec: true,
    metadata: {
      labels: true,
      annotations: true,
      name: NEWER,
      generateName: NEWER,
      namespace: NEWER,
      finalizers: NEWER,
      ownerReferences: NEWER
    }
  }
}

/** Reports each of the pods' `labels` whose value the selector overrules. */
export function checkPodLabels(
  builder: string,
  path: string,
  labels: K8s.StringMap | undefined,
  selected: K8s.StringMap
): void {
  for (const name in labels) {
    if (labels[name] === undefined || !Object.hasOwn(selected, name) || labels[name] === selected[name]) continue
    reportOption(builder, `${path}.${name}`, `is ignored, since the selector needs the value "${selected[name]}"`)
  }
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
      minReadySeconds: options.minReadySeconds,
      paused: options.paused
    }
  }
}

/** A Deployment that selects `matchLabels`, and whose pods carry them. */
export function deploymentFor(
  matchLabels: K8s.StringMap,
  options: Omit<DeploymentOptions, "selector">
): K8s.Deployment {
  const { metadata, spec } = options.template
  const { labels, annotations, name, generateName, namespace, finalizers, ownerReferences } = metadata ?? {}
  const selected = { ...labels, ...matchLabels }
  return deploymentOf(options, { matchLabels }, {
    metadata: { labels: selected, annotations, name, generateName, namespace, finalizers, ownerReferences },
    spec
  })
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
  make: (options) => resource(deployment, checked("Deployment.make", options, DEPLOYMENT_MAKE)),
  fromPodSet(options) {
    const builder = "Deployment.fromPodSet"
    const usable = checked(builder, options, POD_SET_DEPLOYMENT)
    checkPodLabels(builder, "template.metadata.labels", options.template.metadata?.labels, options.podSet.labels)
    return resource(podSetDeployment, usable)
  }
})

export interface StatefulSetOptions extends Meta, K8s.StatefulSetSpec<PodSpec> {}

const STATEFUL_SET: Known<StatefulSetOptions> = {
  ...META,
  replicas: true,
  selector: true,
  template: true,
  serviceName: true,
  volumeClaimTemplates: true,
  podManagementPolicy: true,
  updateStrategy: true,
  minReadySeconds: NEWER,
  revisionHistoryLimit: NEWER,
  ordinals: NEWER,
  persistentVolumeClaimRetentionPolicy: NEWER
}

function statefulSet(options: StatefulSetOptions): K8s.StatefulSet {
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: meta(options),
    spec: {
      replicas: options.replicas,
      selector: options.selector,
      template: options.template,
      serviceName: options.serviceName,
      volumeClaimTemplates: options.volumeClaimTemplates,
      podManagementPolicy: options.podManagementPolicy,
      updateStrategy: options.updateStrategy,
      minReadySeconds: options.minReadySeconds,
      revisionHistoryLimit: options.revisionHistoryLimit,
      ordinals: options.ordinals,
      persistentVolumeClaimRetentionPolicy: options.persistentVolumeClaimRetentionPolicy
    }
  }
}

export const StatefulSet: {
  make(options: StatefulSetOptions): Manifest<K8s.StatefulSet>
} = guard<typeof StatefulSet>("StatefulSet", {
  make: (options) => resource(statefulSet, checked("StatefulSet.make", options, STATEFUL_SET))
})

export interface JobOptions extends Meta, K8s.JobSpec<PodSpec> {}

const JOB_MAKE: Known<JobOptions> = {
  ...META,
  ...newerBut(JOB, "parallelism", "completions", "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished"),
  suspend: true,
  template: true
}

function job(options: JobOptions): K8s.Job {
  const { template, parallelism, completions, backoffLimit, activeDeadlineSeconds, ttlSecondsAfterFinished, suspend } =
    options
  const first = { template, parallelism, completions, backoffLimit, activeDeadlineSeconds, ttlSecondsAfterFinished }
  const spec = { ...first, suspend, ...pick(options, JOB) }
  return { apiVersion: "batch/v1", kind: "Job", metadata: meta(options), spec }
}

export const Job: {
  make(options: JobOptions): Manifest<K8s.Job>
} = guard<typeof Job>("Job", { make: (options) => resource(job, checked("Job.make", options, JOB_MAKE)) })

export interface CronJobOptions extends Meta, K8s.CronJobSpec<PodSpec> {}

const CRON_JOB_MAKE: Known<CronJobOptions> = { ...META, ...CRON_JOB, timeZone: NEWER, jobTemplate: true }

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
      suspend: options.suspend,
      timeZone: options.timeZone
    }
  }
}

export const CronJob: {
  make(options: CronJobOptions): Manifest<K8s.CronJob>
} = guard<typeof CronJob>("CronJob", {
  make: (options) => resource(cronJob, checked("CronJob.make", options, CRON_JOB_MAKE))
})
