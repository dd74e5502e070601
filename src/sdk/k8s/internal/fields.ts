// The fields of the specs that the builders take as options.

import { type Known, NEWER } from "../../core/internal/options.ts"
import type * as K8s from "../K8s.ts"

/**
 * Those members of `options` that are set and that `table` lists. Builders put some `first`, which keeps the
 * order of keys that a project sees when it hashes a result.
 */
export function pick<Fields>(options: NoInfer<Fields>, table: Known<Fields>): Fields {
  const picked: Partial<Fields> = {}
  // The options are fewer than the table's names, but a loop over an instance of a class would miss its getters.
  const names = Object.getPrototypeOf(options) === Object.prototype ? options : table as Fields
  for (const name in names) {
    const value = options[name]
    if (value !== undefined && value !== null && Object.hasOwn(table, name)) picked[name] = value
  }
  return picked as Fields
}

/** `table`, with every option marked as `NEWER` but the `older` ones. */
export function newerBut<Fields>(table: Known<Fields>, ...older: readonly NoInfer<keyof Fields>[]): Known<Fields> {
  const entries = Object.keys(table).map((name) => [name, older.includes(name as keyof Fields) || NEWER])
  return Object.fromEntries(entries)
}

export const POD: Known<K8s.PodSpec> = {
  activeDeadlineSeconds: true,
  affinity: true,
  automountServiceAccountToken: true,
  containers: true,
  dnsConfig: true,
  dnsPolicy: true,
  enableServiceLinks: true,
  ephemeralContainers: true,
  hostAliases: true,
  hostIPC: true,
  hostNetwork: true,
  hostPID: true,
  hostUsers: true,
  hostname: true,
  hostnameOverride: true,
  imagePullSecrets: true,
  initContainers: true,
  nodeName: true,
  nodeSelector: true,
  os: true,
  overhead: true,
  preemptionPolicy: true,
  priority: true,
  priorityClassName: true,
  readinessGates: true,
  resourceClaims: true,
  resources: true,
  restartPolicy: true,
  runtimeClassName: true,
  schedulerName: true,
  schedulingGates: true,
  securityContext: true,
  serviceAccount: true,
  serviceAccountName: true,
  setHostnameAsFQDN: true,
  shareProcessNamespace: true,
  subdomain: true,
  terminationGracePeriodSeconds: true,
  tolerations: true,
  topologySpreadConstraints: true,
  volumes: true
}

/** A builder that is given a `podSet` makes the selector, and `Workload` makes the template too. */
export type Tuning<Spec> = Omit<Spec, "selector" | "template" | "jobTemplate">

export const DEPLOYMENT: Known<Tuning<K8s.DeploymentSpec>> = {
  minReadySeconds: true,
  paused: true,
  progressDeadlineSeconds: true,
  replicas: true,
  revisionHistoryLimit: true,
  strategy: true
}

export const JOB: Known<Omit<K8s.JobSpec, "template">> = {
  activeDeadlineSeconds: true,
  backoffLimit: true,
  backoffLimitPerIndex: true,
  completionMode: true,
  completions: true,
  managedBy: true,
  manualSelector: true,
  maxFailedIndexes: true,
  parallelism: true,
  podFailurePolicy: true,
  podReplacementPolicy: true,
  selector: true,
  successPolicy: true,
  suspend: true,
  ttlSecondsAfterFinished: true
}

export const CRON_JOB: Known<Tuning<K8s.CronJobSpec>> = {
  concurrencyPolicy: true,
  failedJobsHistoryLimit: true,
  schedule: true,
  startingDeadlineSeconds: true,
  successfulJobsHistoryLimit: true,
  suspend: true,
  timeZone: true
}

export const SERVICE: Known<Tuning<K8s.ServiceSpec>> = {
  allocateLoadBalancerNodePorts: true,
  clusterIP: true,
  clusterIPs: true,
  externalIPs: true,
  externalName: true,
  externalTrafficPolicy: true,
  healthCheckNodePort: true,
  internalTrafficPolicy: true,
  ipFamilies: true,
  ipFamilyPolicy: true,
  loadBalancerClass: true,
  loadBalancerIP: true,
  loadBalancerSourceRanges: true,
  ports: true,
  publishNotReadyAddresses: true,
  sessionAffinity: true,
  sessionAffinityConfig: true,
  trafficDistribution: true,
  type: true
}
