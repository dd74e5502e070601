// Service accounts, roles and their bindings.

import type { Manifest } from "../core/Manifest.ts"
import type { ServiceAccountRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import {
  type ClusterMeta,
  clusterMeta,
  type ManifestWithRef,
  type Meta,
  meta,
  resource,
  resourceWithRef
} from "./internal/resource.ts"
import type { ImagePullSecret } from "./pod.ts"

const apiVersion = "rbac.authorization.k8s.io/v1"

export interface ServiceAccountOptions<Name extends string = string> extends Meta<Name> {
  readonly automountServiceAccountToken?: boolean | undefined
  readonly imagePullSecrets?: readonly ImagePullSecret[] | undefined
}

export function serviceAccount(options: ServiceAccountOptions): K8s.ServiceAccount {
  return {
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: meta(options),
    automountServiceAccountToken: options.automountServiceAccountToken,
    imagePullSecrets: options.imagePullSecrets?.map(({ name }) => ({ name }))
  }
}

export const ServiceAccount: {
  make<Name extends string>(
    options: ServiceAccountOptions<Name>
  ): ManifestWithRef<K8s.ServiceAccount, ServiceAccountRef<Name>>
} = guard<typeof ServiceAccount>("ServiceAccount", { make: (options) => resourceWithRef(serviceAccount, options) })

export interface RoleOptions extends Meta, Pick<K8s.Role, "rules"> {}

function role(options: RoleOptions): K8s.Role {
  return { apiVersion, kind: "Role", metadata: meta(options), rules: options.rules }
}

export const Role: {
  make(options: RoleOptions): Manifest<K8s.Role>
} = guard<typeof Role>("Role", { make: (options) => resource(role, options) })

export interface ClusterRoleOptions extends ClusterMeta, Pick<K8s.ClusterRole, "rules" | "aggregationRule"> {}

function clusterRole(options: ClusterRoleOptions): K8s.ClusterRole {
  const { rules, aggregationRule } = options
  return { apiVersion, kind: "ClusterRole", metadata: clusterMeta(options), rules, aggregationRule }
}

export const ClusterRole: {
  make(options: ClusterRoleOptions): Manifest<K8s.ClusterRole>
} = guard<typeof ClusterRole>("ClusterRole", { make: (options) => resource(clusterRole, options) })

export interface RoleBindingOptions extends Meta, K8s.Binding {}

function roleBinding(options: RoleBindingOptions): K8s.RoleBinding {
  return {
    apiVersion,
    kind: "RoleBinding",
    metadata: meta(options),
    roleRef: options.roleRef,
    subjects: options.subjects
  }
}

export const RoleBinding: {
  make(options: RoleBindingOptions): Manifest<K8s.RoleBinding>
} = guard<typeof RoleBinding>("RoleBinding", { make: (options) => resource(roleBinding, options) })

export interface ClusterRoleBindingOptions extends ClusterMeta, K8s.Binding {}

function clusterRoleBinding(options: ClusterRoleBindingOptions): K8s.ClusterRoleBinding {
  const { roleRef, subjects } = options
  return { apiVersion, kind: "ClusterRoleBinding", metadata: clusterMeta(options), roleRef, subjects }
}

export const ClusterRoleBinding: {
  make(options: ClusterRoleBindingOptions): Manifest<K8s.ClusterRoleBinding>
} = guard<typeof ClusterRoleBinding>("ClusterRoleBinding", {
  make: (options) => resource(clusterRoleBinding, options)
})
