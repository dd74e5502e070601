// Namespaces, and the objects that hold data.

import type { Manifest } from "../core/Manifest.ts"
import type { ConfigMapRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { configMaps, declare } from "./internal/declarations.ts"
import {
  type ClusterMeta,
  clusterMeta,
  type ManifestWithRef,
  type Meta,
  meta,
  resource,
  resourceWithRef
} from "./internal/resource.ts"

function namespace(options: ClusterMeta): K8s.Namespace {
  return { apiVersion: "v1", kind: "Namespace", metadata: clusterMeta(options) }
}

export const Namespace: {
  make<Name extends string>(options: ClusterMeta<Name>): ManifestWithRef<K8s.Namespace, Name>
} = guard<typeof Namespace>("Namespace", { make: (options) => resourceWithRef(namespace, options) })

export type Entries<Key extends string> = { readonly [Name in Key]?: string | undefined }

export interface ConfigMapOptions<Name extends string = string, Key extends string = string> extends Meta<Name> {
  readonly data?: Entries<Key> | undefined
  readonly binaryData?: Entries<Key> | undefined
  readonly immutable?: boolean | undefined
}

function configMap(options: ConfigMapOptions): K8s.ConfigMap {
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: meta(options),
    data: options.data,
    binaryData: options.binaryData,
    immutable: options.immutable
  }
}

export const ConfigMap: {
  make<Name extends string, Key extends string = string>(
    options: ConfigMapOptions<Name, Key>
  ): ManifestWithRef<K8s.ConfigMap, ConfigMapRef<Name, Key>>
} = guard<typeof ConfigMap>("ConfigMap", {
  make(options: ConfigMapOptions) {
    declare(configMaps, options.name, options.namespace, options.data, options.binaryData)
    return resourceWithRef<ConfigMapOptions, K8s.ConfigMap, never>(configMap, options)
  }
})

export interface PersistentVolumeOptions extends ClusterMeta {
  readonly spec: K8s.PersistentVolumeSpec
}

function persistentVolume(options: PersistentVolumeOptions): K8s.PersistentVolume {
  return { apiVersion: "v1", kind: "PersistentVolume", metadata: clusterMeta(options), spec: options.spec }
}

export const PersistentVolume: {
  make(options: PersistentVolumeOptions): Manifest<K8s.PersistentVolume>
} = guard<typeof PersistentVolume>("PersistentVolume", { make: (options) => resource(persistentVolume, options) })

export interface PersistentVolumeClaimOptions extends Meta {
  readonly spec: K8s.PersistentVolumeClaimSpec
}

function claim(options: PersistentVolumeClaimOptions): K8s.PersistentVolumeClaim {
  return { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: meta(options), spec: options.spec }
}

export const PersistentVolumeClaim: {
  make(options: PersistentVolumeClaimOptions): Manifest<K8s.PersistentVolumeClaim>
} = guard<typeof PersistentVolumeClaim>("PersistentVolumeClaim", { make: (options) => resource(claim, options) })
