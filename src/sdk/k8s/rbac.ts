// Service accounts, roles and their bindings.

import { checked, type Known, NEWER } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import type { ServiceAccountRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import {
  CLUSTER_META,
  type ClusterMeta,
  clusterMeta,
  type ManifestWithRef,
  META,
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
  readonly secrets?: readonly object[] | undefined
}

const ACCOUNT: Known<ServiceAccountOptions> = {
  ...META,
  automountServiceAccountToken: true,
  imagePullSecrets: { name: true },
  secrets: NEWER
}

export function serviceAccount(options: ServiceAccountOptions): K8s.ServiceAccount {
  return {
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: meta(options),
    automountServiceAccountToken: options.automountServiceAccountToken,
    imagePullSecrets: options.imagePullSecrets?.map(({ name }) => ({ name })),
    secrets: options.secrets
  }
}

export const ServiceAccount: {
  make<Name extends string>(
    options: ServiceAccountOptions<Name>
  ): ManifestWithRef<K8s.ServiceAccount, ServiceAccountRef<Name>>
} = guard<typeof ServiceAccount>("ServiceAccount", {
  make: (options) => resourceWithRef(serviceAccount, checked("ServiceAccount.make", options, ACCOUNT))
})

export interface RoleOptions extends Meta, Pick<K8s.Role, "rules"> {}

const ROLE: Known<RoleOptions> = { ...META, rules: true }

function role(options: RoleOptions): K8s.Role {
  return { apiVersion, kind: "Role", metadata: meta(options), rules: options.rules }
}

export const Role: {
  make(options: RoleOptions): Manifest<K8s.Role>
} = guard<typeof Role>("Role", {
  make: (options) => resource(role, checked("Role.make", options, ROLE))
})

export interface ClusterRoleOptions extends ClusterMeta, Pick<K8s.ClusterRole, "rules" | "aggregationRule"> {}

const CLUSTER_ROLE: Known<ClusterRoleOptions> = { ...CLUSTER_META, rules: true, aggregationRule: true }

function clusterRole(options: ClusterRoleOptions): K8s.ClusterRole {
  const { rules, aggregationRule } = options
  return { apiVersion, kind: "ClusterRole", metadata: clusterMeta(options), rules, aggregationRule }
}

export const ClusterRole: {
  make(options: ClusterRoleOptions): Manifest<K8s.ClusterRole>
} = guard<typeof ClusterRole>("ClusterRole", {
  make: (options) => resource(clusterRole, checked("ClusterRole.make", options, CLUSTER_ROLE))
})

export interface RoleBindingOptions extends Meta, K8s.Binding {}

const BINDING: Known<RoleBindingOptions> = { ...META, roleRef: true, subjects: true }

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
} = guard<typeof RoleBinding>("RoleBinding", {
  make: (options) => resource(roleBinding, checked("RoleBinding.make", options, BINDING))
})

export interface ClusterRoleBindingOptions extends ClusterMeta, K8s.Binding {}

const CLUSTER_BINDING: Known<ClusterRoleBindingOptions> = { ...CLUSTER_META, roleRef: true, subjects: true }

function clusterRoleBinding(options: ClusterRoleBindingOptions): K8s.ClusterRoleBinding {
  const { roleRef, subjects } = options
  return { apiVersion, kind: "ClusterRoleBinding", metadata: clusterMeta(options), roleRef, subjects }
}

export const ClusterRoleBinding: {
  make(options: ClusterRoleBindingOptions): Manifest<K8s.ClusterRoleBinding>
} = guard<typeof ClusterRoleBinding>("ClusterRoleBinding", {
  make: (options) => resource(clusterRoleBinding, checked("ClusterRoleBinding.make", options, CLUSTER_BINDING))
})
