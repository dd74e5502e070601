// Services, ingresses and network policies.

import { checked, type Known, type OptionsOf, reportOption } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import type { SecretRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { newerBut, pick, SERVICE } from "./internal/fields.ts"
import { checkTargetPorts } from "./internal/mistakes.ts"
import { META, type Meta, meta, resource } from "./internal/resource.ts"
import type { Selector } from "./pod.ts"

export interface ServiceOptions extends Meta, K8s.ServiceSpec {}

export interface PodSetServiceOptions extends Omit<ServiceOptions, "selector"> {
  readonly podSet: Selector
}

const TUNING: Known<Omit<ServiceOptions, "selector">> = {
  ...META,
  ...newerBut(
    SERVICE,
    "ports",
    "type",
    "clusterIP",
    "sessionAffinity",
    "publishNotReadyAddresses",
    "externalTrafficPolicy",
    "internalTrafficPolicy"
  )
}
const SERVICE_MAKE: Known<ServiceOptions> = { ...TUNING, selector: true }
const FROM_CONTAINER: OptionsOf<typeof Service.fromContainer> = { ...SERVICE_MAKE, forContainer: true }
export const POD_SET_SERVICE: Known<PodSetServiceOptions> = { ...TUNING, podSet: true }

export function serviceFor(
  selector: K8s.StringMap | undefined,
  options: Omit<ServiceOptions, "selector">
): K8s.Service {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: meta(options),
    spec: {
      selector,
      ports: options.ports,
      type: options.type,
      clusterIP: options.clusterIP,
      sessionAffinity: options.sessionAffinity,
      publishNotReadyAddresses: options.publishNotReadyAddresses,
      externalTrafficPolicy: options.externalTrafficPolicy,
      internalTrafficPolicy: options.internalTrafficPolicy,
      ...pick(options, SERVICE)
    }
  }
}

const service = (options: ServiceOptions): K8s.Service => serviceFor(options.selector, options)
const podSetService = (options: PodSetServiceOptions): K8s.Service => serviceFor(options.podSet.labels, options)

export const Service: {
  make(options: ServiceOptions): Manifest<K8s.Service>
  /** As `make`, and fails if a named `targetPort` is not a port of `forContainer`. */
  fromContainer(options: ServiceOptions & { readonly forContainer: K8s.Container }): Manifest<K8s.Service>
  fromPodSet(options: PodSetServiceOptions): Manifest<K8s.Service>
} = guard<typeof Service>("Service", {
  make: (options) => resource(service, checked("Service.make", options, SERVICE_MAKE)),
  fromContainer(options) {
    if (options.forContainer) checkTargetPorts(options.name, options.ports, [options.forContainer])
    return resource(service, checked("Service.fromContainer", options, FROM_CONTAINER))
  },
  fromPodSet: (options) => resource(podSetService, checked("Service.fromPodSet", options, POD_SET_SERVICE))
})

export interface IngressTLS extends K8s.IngressTLS {
  readonly secretName?: SecretRef | undefined
}

export interface IngressOptions extends Meta, K8s.IngressSpec {
  readonly tls?: readonly IngressTLS[] | undefined
}

const INGRESS: Known<IngressOptions> = { ...META, ingressClassName: true, rules: true, tls: true, defaultBackend: true }
const TLS: OptionsOf<typeof Ingress.tls> = { secretName: true, hosts: true }

export function ingress(options: IngressOptions): K8s.Ingress {
  const { ingressClassName, rules, tls, defaultBackend } = options
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: meta(options),
    spec: { ingressClassName, rules, tls, defaultBackend }
  }
}

export const Ingress: {
  make(options: IngressOptions): Manifest<K8s.Ingress>
  tls(options: { readonly secretName: SecretRef; readonly hosts?: readonly string[] | undefined }): IngressTLS
} = guard<typeof Ingress>("Ingress", {
  make: (options) => resource(ingress, checked("Ingress.make", options, INGRESS)),
  tls(options) {
    const { secretName, hosts } = checked("Ingress.tls", options, TLS)
    return { secretName, hosts }
  }
})

export interface NetworkPolicyOptions extends Meta {
  readonly spec: K8s.NetworkPolicySpec
}

export interface Peer extends K8s.NetworkPolicyPeer {
  /** Takes the place of `podSelector`. */
  readonly podSet?: Selector | undefined
}

export interface PodSetPolicyOptions extends Meta, Pick<K8s.NetworkPolicySpec, "policyTypes"> {
  readonly podSet: Selector
  readonly ingress?: readonly K8s.NetworkPolicyIngressRule<Peer>[] | undefined
  readonly egress?: readonly K8s.NetworkPolicyEgressRule<Peer>[] | undefined
}

const POLICY_MAKE: Known<NetworkPolicyOptions> = { ...META, spec: true }
const PEER: Known<Peer> = { podSet: true, podSelector: true, namespaceSelector: true, ipBlock: true }
export const POD_SET_POLICY: Known<PodSetPolicyOptions> = {
  ...META,
  podSet: true,
  policyTypes: true,
  ingress: { from: PEER, ports: true },
  egress: { to: PEER, ports: true }
}

/** Reports a peer's `podSelector` that its `podSet` takes the place of. */
export function checkPeers(builder: string, prefix: string, options: Omit<PodSetPolicyOptions, "podSet">): void {
  const check = (path: string, peers: readonly Peer[] | undefined): void => {
    if (!peers?.some(({ podSet, podSelector }) => podSet && podSelector)) return
    reportOption(builder, `${prefix}${path}.podSelector`, `is ignored, since the peer has a "podSet"`)
  }
  for (const rule of options.ingress ?? []) check("ingress.from", rule.from)
  for (const rule of options.egress ?? []) check("egress.to", rule.to)
}

function peer({ podSet, podSelector, namespaceSelector, ipBlock }: Peer): K8s.NetworkPolicyPeer {
  return { podSelector: podSet ? { matchLabels: podSet.labels } : podSelector, namespaceSelector, ipBlock }
}

function ingressRule(rule: K8s.NetworkPolicyIngressRule<Peer>): K8s.NetworkPolicyIngressRule {
  return { from: rule.from?.map(peer), ports: rule.ports }
}

function egressRule(rule: K8s.NetworkPolicyEgressRule<Peer>): K8s.NetworkPolicyEgressRule {
  return { to: rule.to?.map(peer), ports: rule.ports }
}

function policy(options: Meta, spec: K8s.NetworkPolicySpec): K8s.NetworkPolicy {
  return { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", metadata: meta(options), spec }
}

export function policyFor(podSet: Selector, options: Omit<PodSetPolicyOptions, "podSet">): K8s.NetworkPolicy {
  return policy(options, {
    podSelector: { matchLabels: podSet.labels },
    policyTypes: options.policyTypes,
    ingress: options.ingress?.map(ingressRule),
    egress: options.egress?.map(egressRule)
  })
}

const plainPolicy = (options: NetworkPolicyOptions): K8s.NetworkPolicy => policy(options, options.spec)
const podSetPolicy = (options: PodSetPolicyOptions): K8s.NetworkPolicy => policyFor(options.podSet, options)

export const NetworkPolicy: {
  make(options: NetworkPolicyOptions): Manifest<K8s.NetworkPolicy>
  fromPodSet(options: PodSetPolicyOptions): Manifest<K8s.NetworkPolicy>
} = guard<typeof NetworkPolicy>("NetworkPolicy", {
  make: (options) => resource(plainPolicy, checked("NetworkPolicy.make", options, POLICY_MAKE)),
  fromPodSet(options) {
    const builder = "NetworkPolicy.fromPodSet"
    checkPeers(builder, "", checked(builder, options, POD_SET_POLICY))
    return resource(podSetPolicy, options)
  }
})
