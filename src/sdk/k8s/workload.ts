// Shorthands for the two most common shapes of app. Both select their pods by the label `app: <name>`.

import { checked, type Known, NEWER, reportOption } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { checkPodLabels, cronJob, deploymentFor } from "./controllers.ts"
import { CRON_JOB, DEPLOYMENT, JOB, newerBut, pick, POD, SERVICE, type Tuning } from "./internal/fields.ts"
import { checkTargetPorts } from "./internal/mistakes.ts"
import { META, type Meta, resource } from "./internal/resource.ts"
import { ingress, type IngressOptions, serviceFor } from "./network.ts"
import type { PodSpec } from "./pod.ts"
import { serviceAccount } from "./rbac.ts"

/** When Stakater's Reloader restarts the pods: never, for all that they use, or for the listed objects. */
export type ReloaderOption =
  | "off"
  | "stakater"
  | "stakater-strict"
  | K8s.Optional<{ secrets: readonly string[]; configMaps: readonly string[] }>

type PodMeta = K8s.Optional<{ podLabels: K8s.StringMap; podAnnotations: K8s.StringMap }>
/** Laid over the workload's, for one of its objects. */
type OwnMeta = Pick<Meta, "labels" | "annotations">

export interface WebOptions extends Meta {
  readonly reloader?: ReloaderOption | undefined
  /** The fields of the Deployment's spec and of its pod's, side by side. */
  readonly deployment: Tuning<K8s.DeploymentSpec> & PodSpec & PodMeta
  readonly service: Tuning<K8s.ServiceSpec> & OwnMeta
  readonly ingress?: Omit<IngressOptions, "name" | "namespace"> | undefined
}

const POD_META: Known<PodMeta> = { podLabels: true, podAnnotations: true }
const RELOADER: Known<{ reloader: ReloaderOption }> = { reloader: { secrets: true, configMaps: true } }
const RELOADER_MODES: readonly unknown[] = ["off", "stakater", "stakater-strict"]
const WEB: Known<WebOptions> = {
  ...META,
  reloader: true,
  deployment: { ...DEPLOYMENT, ...POD, ...POD_META },
  service: { ...newerBut(SERVICE, "ports", "type"), labels: NEWER, annotations: NEWER },
  ingress: { ingressClassName: true, rules: true, tls: true, annotations: true, defaultBackend: NEWER, labels: NEWER }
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

function checkedWeb(options: WebOptions): WebOptions {
  const builder = "Workload.web"
  const usable = checked(builder, options, WEB)
  const { name, reloader, deployment } = usable
  if (typeof reloader === "object") checked(builder, { reloader }, RELOADER)
  else if (reloader && !RELOADER_MODES.includes(reloader)) {
    reportOption(builder, "reloader", `must be ${RELOADER_MODES.join(", ")} or an object`)
  }
  if (deployment.podLabels) checkPodLabels(builder, "deployment.podLabels", deployment.podLabels, { app: name })
  return usable
}

function web(options: WebOptions): WebObjects {
  const { name, namespace, annotations, deployment, service } = options
  const { containers, volumes, imagePullSecrets, serviceAccountName } = deployment
  // An init container that keeps running is a sidecar, whose ports a Service may target.
  checkTargetPorts(name, service.ports, [...containers ?? [], ...deployment.initContainers ?? []])
  const labels = { app: name, ...options.labels }
  const first = { containers, volumes, imagePullSecrets, serviceAccountName }
  const pods = deploymentFor(
    { app: name },
    {
      ...pick(deployment, DEPLOYMENT),
      name,
      namespace,
      labels,
      annotations: { ...annotations, ...reloaderAnnotations(options.reloader) },
      template: {
        metadata: { labels: deployment.podLabels, annotations: deployment.podAnnotations },
        spec: { ...first, ...pick<PodSpec>(deployment, POD) }
      }
    }
  )
  const front = serviceFor({ app: name }, {
    ...pick<Tuning<K8s.ServiceSpec>>(service, SERVICE),
    name,
    namespace,
    labels: { ...labels, ...service.labels },
    annotations: service.annotations ? { ...annotations, ...service.annotations } : annotations,
    type: service.type ?? "ClusterIP"
  })
  const route = options.ingress
  if (route === undefined) return [pods, front]
  const routeMeta = { labels: { ...labels, ...route.labels }, annotations: { ...annotations, ...route.annotations } }
  const { ingressClassName, rules, tls, defaultBackend } = route
  return [pods, front, ingress({ name, namespace, ...routeMeta, ingressClassName, rules, tls, defaultBackend })]
}

/**
 * The fields of the CronJob's spec, its Job's and its pod's, side by side. `suspend` is the CronJob's, and
 * `activeDeadlineSeconds` the Job's.
 */
export interface CronOptions extends Meta, Tuning<K8s.CronJobSpec>, Omit<K8s.JobSpec, "template">, PodSpec, PodMeta {}

const CRON: Known<CronOptions> = { ...META, ...CRON_JOB, ...JOB, ...POD, ...POD_META }

function cron(options: CronOptions): [K8s.ServiceAccount, K8s.CronJob] {
  const { name, namespace, annotations, containers, volumes, imagePullSecrets } = options
  const labels = { app: name, ...options.labels }
  const { suspend: _ofTheCronJob, ...job } = pick(options, JOB)
  const { activeDeadlineSeconds: _ofTheJob, ...pod } = pick<PodSpec>(options, POD)
  const serviceAccountName = options.serviceAccountName ?? options.serviceAccount ?? name
  const restartPolicy = options.restartPolicy ?? "OnFailure"
  const first = { containers, volumes, imagePullSecrets, serviceAccountName, restartPolicy }
  const template = {
    metadata: { labels: { app: name, ...options.podLabels }, annotations: options.podAnnotations },
    spec: { ...first, ...pod }
  }
  const meta = { name, namespace, labels, annotations }
  return [
    serviceAccount(meta),
    cronJob({ ...meta, ...pick(options, CRON_JOB), jobTemplate: { spec: { ...job, template } } })
  ]
}

export const Workload: {
  /** A Deployment, a Service and, if asked for, an Ingress. */
  web(options: WebOptions): Manifest<WebObjects>
  /** A CronJob, with a ServiceAccount of the same name, which its pods use unless they name another. */
  cron(options: CronOptions): Manifest<[K8s.ServiceAccount, K8s.CronJob]>
} = guard<typeof Workload>("Workload", {
  web: (options) => resource(web, checkedWeb(options)),
  cron: (options) => resource(cron, checked("Workload.cron", options, CRON))
})
