// A Deployment, Service and NetworkPolicy that agree on which pods they mean.

import type { Manifest } from "../core/Manifest.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { deploymentFor, type PodSetDeploymentOptions } from "./controllers.ts"
import { resource } from "./internal/resource.ts"
import { type PodSetPolicyOptions, type PodSetServiceOptions, policyFor, serviceFor } from "./network.ts"
import type { Selector } from "./pod.ts"

type Part<Options> = Omit<Options, "podSet"> & { readonly podSet?: Selector | undefined }

export interface PodSetOptions {
  readonly podSet: Selector
  readonly deployment: Part<PodSetDeploymentOptions>
  readonly service?: Part<PodSetServiceOptions> | undefined
  readonly netPol?: Part<PodSetPolicyOptions> | undefined
}

export type PodSetObjects = [K8s.Deployment, ...(K8s.Service | K8s.NetworkPolicy)[]]

function objects({ podSet, deployment, service, netPol }: PodSetOptions): PodSetObjects {
  const built: PodSetObjects = [deploymentFor((deployment.podSet ?? podSet).labels, deployment)]
  if (service) built.push(serviceFor((service.podSet ?? podSet).labels, service))
  if (netPol) built.push(policyFor(netPol.podSet ?? podSet, netPol))
  return built
}

export const PodSet: {
  define(options: PodSetOptions): Manifest<PodSetObjects>
} = guard<typeof PodSet>("PodSet", { define: (options) => resource(objects, options) })
