// A Deployment, Service and NetworkPolicy that agree on which pods they mean.

import { checked, type Known } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { checkPodLabels, deploymentFor, POD_SET_DEPLOYMENT, type PodSetDeploymentOptions } from "./controllers.ts"
import { resource } from "./internal/resource.ts"
import {
  checkPeers,
  POD_SET_POLICY,
  POD_SET_SERVICE,
  type PodSetPolicyOptions,
  type PodSetServiceOptions,
  policyFor,
  serviceFor
} from "./network.ts"
import type { Selector } from "./pod.ts"

type Part<Options> = Omit<Options, "podSet"> & { readonly podSet?: Selector | undefined }

export interface PodSetOptions {
  readonly podSet: Selector
  readonly deployment: Part<PodSetDeploymentOptions>
  readonly service?: Part<PodSetServiceOptions> | undefined
  readonly netPol?: Part<PodSetPolicyOptions> | undefined
}

export type PodSetObjects = [K8s.Deployment, ...(K8s.Service | K8s.NetworkPolicy)[]]

const POD_SET: Known<PodSetOptions> = {
  podSet: true,
  deployment: POD_SET_DEPLOYMENT,
  service: POD_SET_SERVICE,
  netPol: POD_SET_POLICY
}

function objects({ podSet, deployment, service, netPol }: PodSetOptions): PodSetObjects {
  const built: PodSetObjects = [deploymentFor((deployment.podSet ?? podSet).labels, deployment)]
  if (service) built.push(serviceFor((service.podSet ?? podSet).labels, service))
  if (netPol) built.push(policyFor(netPol.podSet ?? podSet, netPol))
  return built
}

export const PodSet: {
  define(options: PodSetOptions): Manifest<PodSetObjects>
} = guard<typeof PodSet>("PodSet", {
  define(options) {
    const builder = "PodSet.define"
    const usable = checked(builder, options, POD_SET)
    const { deployment, netPol } = usable
    const { labels } = deployment.podSet ?? usable.podSet
    checkPodLabels(builder, "deployment.template.metadata.labels", deployment.template.metadata?.labels, labels)
    if (netPol) checkPeers(builder, "netPol.", netPol)
    return resource(objects, usable)
  }
})
