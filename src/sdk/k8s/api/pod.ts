import type { CommonSecurityContext, Container, ResourceRequirements } from "./container.ts"
import type { LabelSelector, LocalObjectReference, ObjectMeta, OneOf, Optional, Quantities, StringMap } from "./meta.ts"
import type { Volume } from "./storage.ts"

export interface Toleration extends
  Optional<{
    key: string
    operator: OneOf<"Exists" | "Equal">
    value: string
    effect: OneOf<"NoSchedule" | "PreferNoSchedule" | "NoExecute">
    tolerationSeconds: number
  }>
{}

export interface Affinity extends Optional<{ nodeAffinity: object; podAffinity: object; podAntiAffinity: object }> {}

export interface TopologySpreadConstraint extends
  Optional<{
    labelSelector: LabelSelector
    matchLabelKeys: readonly string[]
    minDomains: number
    nodeAffinityPolicy: string
    nodeTaintsPolicy: string
  }>
{
  readonly maxSkew: number
  readonly topologyKey: string
  readonly whenUnsatisfiable: OneOf<"DoNotSchedule" | "ScheduleAnyway">
}

export interface PodSecurityContext extends
  CommonSecurityContext,
  Optional<{
    fsGroup: number
    fsGroupChangePolicy: OneOf<"Always" | "OnRootMismatch">
    seLinuxChangePolicy: string
    supplementalGroups: readonly number[]
    supplementalGroupsPolicy: string
    sysctls: readonly { readonly name: string; readonly value: string }[]
  }>
{}

export interface PodSpec extends
  Optional<{
    initContainers: readonly Container[]
    ephemeralContainers: readonly object[]
    volumes: readonly Volume[]
    imagePullSecrets: readonly LocalObjectReference[]
    serviceAccountName: string
    serviceAccount: string
    automountServiceAccountToken: boolean
    restartPolicy: OneOf<"Always" | "OnFailure" | "Never">
    terminationGracePeriodSeconds: number
    activeDeadlineSeconds: number
    securityContext: PodSecurityContext
    nodeName: string
    nodeSelector: StringMap
    affinity: Affinity
    tolerations: readonly Toleration[]
    topologySpreadConstraints: readonly TopologySpreadConstraint[]
    priority: number
    priorityClassName: string
    preemptionPolicy: string
    runtimeClassName: string
    schedulerName: string
    schedulingGates: readonly object[]
    readinessGates: readonly object[]
    resources: ResourceRequirements
    resourceClaims: readonly object[]
    overhead: Quantities
    os: { readonly name: string }
    hostname: string
    hostnameOverride: string
    subdomain: string
    setHostnameAsFQDN: boolean
    hostAliases: readonly { readonly ip: string; readonly hostnames?: readonly string[] | undefined }[]
    dnsPolicy: OneOf<"ClusterFirst" | "ClusterFirstWithHostNet" | "Default" | "None">
    dnsConfig: object
    enableServiceLinks: boolean
    hostNetwork: boolean
    hostPID: boolean
    hostIPC: boolean
    hostUsers: boolean
    shareProcessNamespace: boolean
  }>
{
  readonly containers: readonly Container[]
}

export interface PodTemplateSpec<Spec = PodSpec> {
  readonly metadata?: ObjectMeta | undefined
  readonly spec: Spec
}
