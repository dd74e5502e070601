// Shorthands for the two most common shapes of app. Both select their pods by the label `app: <name>`.

import type { Manifest } from "../core/Manifest.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { cronJob, deploymentFor } from "./controllers.ts"
import { checkTargetPorts } from "./internal/mistakes.ts"
import { type Meta, resource } from "./internal/resource.ts"
import { ingress, type IngressOptions, serviceFor } from "./network.ts"
import type { PodSpec } from "./pod.ts"
import { serviceAccount } from "./rbac.ts"

/** When Stakater's Reloader restarts the pods: never, for all that they use, or for the listed objects. */
export type ReloaderOption =
  | "off"
  | "stakater"
  | "stakater-strict"
  | K8s.Optional<{ secrets: readonly string[]; configMaps: readonly string[] }>

export interface WebOptions extends Meta {
  readonly reloader?: ReloaderOption | undefined
  readonly deployment:
    & Pick<PodSpec, "containers" | "volumes" | "imagePullSecrets" | "serviceAccountName">
    & K8s.Optional<{ replicas: number; podLabels: K8s.StringMap; podAnnotations: K8s.StringMap }>
  readonly service: Pick<K8s.ServiceSpec, "ports" | "type">
  readonly ingress?: Pick<IngressOptions, "ingressClassName" | "rules" | "tls" | "annotations"> | undefined
}

export type WebObjects = [K8s.Deployment, K8s.Service] | [K8s.Deployment, K8s.Service, K8s.Ingress]

function reloaderAnnotations(reloader: ReloaderOption | undefined): K8s.StringMap {
  if (!reloader || reloader === "off") return {}
  if (reloader === "stakater") return { "reloader.stakater.com/auto": "true" }
  if (reloader === "stakater-strict") {
    return { "reloader.stakater.com/auto": "true", "reloader.stakater.com/match": "true" }
  }
  const annotations: Record<string, string> = {}
  if (reloader.secrets?.length) annotations["secret.reloader.stakater.com/reload"] = reloader.secrets.join(",")
  if (reloader.configMaps?.length) {
    annotations["configmap.reloader.stakater.com/reload"] = reloader.configMaps.join(",")
  }
  return annotations
}

function web(options: WebOptions): WebObjects {
  const { name, namespace, annotations, deployment, service } = options
  const { containers, volumes, imagePullSecrets, serviceAccountName } = deployment
  checkTargetPorts(name, service.ports, containers ?? [])
  const labels = { app: name, ...options.labels }
  const pods = deploymentFor(
    { app: name },
    {
      name,
      namespace,
      labels,
      annotations: { ...annotations, ...reloaderAnnotations(options.reloader) },
      replicas: deployment.replicas,
      template: {
        metadata: { labels: deployment.podLabels, annotations: deployment.podAnnotations },
        spec: { containers, volumes, imagePullSecrets, serviceAccountName }
      }
    }
  )
  const type = service.type ?? "ClusterIP"
  const front = serviceFor({ app: name }, { name, namespace, labels, annotations, ports: service.ports, type })
  if (options.ingress === undefined) return [pods, front]
  const { ingressClassName, rules, tls } = options.ingress
  const routeAnnotations = { ...annotations, ...options.ingress.annotations }
  return [
    pods,
    front,
    ingress({ name, namespace, labels, annotations: routeAnnotations, ingressClassName, rules, tls })
  ]
}

export interface CronOptions
  extends
    Meta,
    Pick<PodSpec, "containers" | "volumes" | "imagePullSecrets" | "restartPolicy">,
    Pick<K8s.CronJobSpec, "schedule" | "concurrencyPolicy" | "successfulJobsHistoryLimit" | "failedJobsHistoryLimit">
{}

function cron(options: CronOptions): [K8s.ServiceAccount, K8s.CronJob] {
  const { name, namespace, annotations, containers, volumes, imagePullSecrets } = options
  const labels = { app: name, ...options.labels }
  const spec = {
    containers,
    volumes,
    imagePullSecrets,
    serviceAccountName: name,
    restartPolicy: options.restartPolicy ?? "OnFailure"
  }
  return [
    serviceAccount({ name, namespace, labels, annotations }),
    cronJob({
      name,
      namespace,
      labels,
      annotations,
      schedule: options.schedule,
      concurrencyPolicy: options.concurrencyPolicy,
      successfulJobsHistoryLimit: options.successfulJobsHistoryLimit,
      failedJobsHistoryLimit: options.failedJobsHistoryLimit,
      jobTemplate: { spec: { template: { metadata: { labels: { app: name } }, spec } } }
    })
  ]
}

export const Workload: {
  /** A Deployment, a Service and, if asked for, an Ingress. */
  web(options: WebOptions): Manifest<WebObjects>
  /** A CronJob, with a ServiceAccount of the same name. */
  cron(options: CronOptions): Manifest<[K8s.ServiceAccount, K8s.CronJob]>
} = guard<typeof Workload>("Workload", {
  web: (options) => resource(web, options),
  cron: (options) => resource(cron, options)
})
