import type { LabelSelector, LocalObjectReference, OneOf, Optional, Resource } from "./meta.ts"

export interface ServiceAccount extends
  Resource<"ServiceAccount">,
  Optional<{
    automountServiceAccountToken: boolean
    imagePullSecrets: readonly LocalObjectReference[]
    secrets: readonly object[]
  }>
{}

export interface PolicyRule extends
  Optional<{
    apiGroups: readonly string[]
    resources: readonly string[]
    resourceNames: readonly string[]
    nonResourceURLs: readonly string[]
  }>
{
  readonly verbs: readonly string[]
}

export interface AggregationRule extends Optional<{ clusterRoleSelectors: readonly LabelSelector[] }> {}

export interface RoleRef {
  readonly apiGroup: OneOf<"rbac.authorization.k8s.io">
  readonly kind: OneOf<"Role" | "ClusterRole">
  readonly name: string
}

export interface Subject extends Optional<{ apiGroup: string; namespace: string }> {
  readonly kind: OneOf<"ServiceAccount" | "User" | "Group">
  readonly name: string
}

export interface Binding {
  readonly roleRef: RoleRef
  readonly subjects?: readonly Subject[] | undefined
}

export interface Role extends Resource<"Role">, Optional<{ rules: readonly PolicyRule[] }> {}

export interface ClusterRole extends
  Resource<"ClusterRole">,
  Optional<{
    rules: readonly PolicyRule[]
    aggregationRule: AggregationRule
  }>
{}

export interface RoleBinding extends Resource<"RoleBinding">, Binding {}

export interface ClusterRoleBinding extends Resource<"ClusterRoleBinding">, Binding {}
