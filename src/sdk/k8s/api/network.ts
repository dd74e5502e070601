import type { IntOrString, LabelSelector, OneOf, Optional, Protocol, Resource, StringMap } from "./meta.ts"

export interface ServicePort extends
  Optional<{
    name: string
    targetPort: IntOrString
    nodePort: number
    protocol: Protocol
    appProtocol: string
  }>
{
  readonly port: number
}

export interface ServiceSpec extends
  Optional<{
    selector: StringMap
    ports: readonly ServicePort[]
    type: OneOf<"ClusterIP" | "NodePort" | "LoadBalancer" | "ExternalName">
    clusterIP: string
    sessionAffinity: OneOf<"None" | "ClientIP">
    publishNotReadyAddresses: boolean
    externalTrafficPolicy: OneOf<"Cluster" | "Local">
    internalTrafficPolicy: OneOf<"Cluster" | "Local">
    trafficDistribution: string
    sessionAffinityConfig: object
    clusterIPs: readonly string[]
    ipFamilies: readonly OneOf<"IPv4" | "IPv6">[]
    ipFamilyPolicy: OneOf<"SingleStack" | "PreferDualStack" | "RequireDualStack">
    externalName: string
    externalIPs: readonly string[]
    loadBalancerClass: string
    loadBalancerIP: string
    loadBalancerSourceRanges: readonly string[]
    allocateLoadBalancerNodePorts: boolean
    healthCheckNodePort: number
  }>
{}

export interface Service extends Resource<"Service"> {
  readonly spec: ServiceSpec
}

export interface IngressBackend extends
  Optional<{
    service: { readonly name: string; readonly port?: Optional<{ name: string; number: number }> | undefined }
    resource: object
  }>
{}

export interface HTTPIngressPath {
  readonly path?: string | undefined
  readonly pathType: OneOf<"Prefix" | "Exact" | "ImplementationSpecific">
  readonly backend: IngressBackend
}

export interface IngressRule extends Optional<{ host: string; http: { readonly paths: readonly HTTPIngressPath[] } }> {}

export interface IngressTLS extends Optional<{ secretName: string; hosts: readonly string[] }> {}

export interface IngressSpec extends
  Optional<{
    ingressClassName: string
    rules: readonly IngressRule[]
    tls: readonly IngressTLS[]
    defaultBackend: IngressBackend
  }>
{}

export interface Ingress extends Resource<"Ingress"> {
  readonly spec: IngressSpec
}

export interface NetworkPolicyPeer extends
  Optional<{
    podSelector: LabelSelector
    namespaceSelector: LabelSelector
    ipBlock: { readonly cidr: string; readonly except?: readonly string[] | undefined }
  }>
{}

export interface NetworkPolicyPort extends Optional<{ port: IntOrString; endPort: number; protocol: Protocol }> {}

export interface NetworkPolicyIngressRule<Peer = NetworkPolicyPeer> {
  readonly from?: readonly Peer[] | undefined
  readonly ports?: readonly NetworkPolicyPort[] | undefined
}

export interface NetworkPolicyEgressRule<Peer = NetworkPolicyPeer> {
  readonly to?: readonly Peer[] | undefined
  readonly ports?: readonly NetworkPolicyPort[] | undefined
}

export interface NetworkPolicySpec extends
  Optional<{
    podSelector: LabelSelector
    policyTypes: readonly OneOf<"Ingress" | "Egress">[]
    ingress: readonly NetworkPolicyIngressRule[]
    egress: readonly NetworkPolicyEgressRule[]
  }>
{}

export interface NetworkPolicy extends Resource<"NetworkPolicy"> {
  readonly spec: NetworkPolicySpec
}
