// Namespaces, and the objects that hold data.

import { checked, type Known } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import type { ConfigMapRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { configMaps, declare } from "./internal/declarations.ts"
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

function namespace(options: ClusterMeta): K8s.Namespace {
  return { apiVersion: "v1", kind: "Namespace", metadata: clusterMeta(options) }
}

export const Namespace: {
  make<Name extends string>(options: ClusterMeta<Name>): ManifestWithRef<K8s.Namespace, Name>
} = guard<typeof Namespace>("Namespace", {
  make: (options) => resourceWithRef(namespace, checked("Namespace.make", options, CLUSTER_META))
})

export type Entries<Key extends string> = { readonly [Name in Key]?: string | undefined }

export interface ConfigMapOptions<Name extends string = string, Key extends string = string> extends Meta<Name> {
  readonly data?: Entries<Key> | undefined
  readonly binaryData?: Entries<Key> | undefined
  readonly immutable?: boolean | undefined
}

const CONFIG_MAP: Known<ConfigMapOptions> = { ...META, data: true, binaryData: true, immutable: true }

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
    checked("ConfigMap.make", options, CONFIG_MAP)
    declare(configMaps, options.name, options.namespace, options.data, options.binaryData)
    return resourceWithRef<ConfigMapOptions, K8s.ConfigMap, never>(configMap, options)
  }
})

export interface PersistentVolumeOptions extends ClusterMeta {
  readonly spec: K8s.PersistentVolumeSpec
}

const VOLUME: Known<PersistentVolumeOptions> = { ...CLUSTER_META, spec: true }

function persistentVolume(options: PersistentVolumeOptions): K8s.PersistentVolume {
  return { apiVersion: "v1", kind: "PersistentVolume", metadata: clusterMeta(options), spec: options.spec }
}

export const PersistentVolume: {
  make(options: PersistentVolumeOptions): Manifest<K8s.PersistentVolume>
} = guard<typeof PersistentVolume>("PersistentVolume", {
  make: (options) => resource(persistentVolume, checked("PersistentVolume.make", options, VOLUME))
})

export interface PersistentVolumeClaimOptions extends Meta {
  readonly spec: K8s.PersistentVolumeClaimSpec
}

const CLAIM: Known<PersistentVolumeClaimOptions> = { ...META, spec: true }

function claim(options: PersistentVolumeClaimOptions): K8s.PersistentVolumeClaim {
  return { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: meta(options), spec: options.spec }
}

export const PersistentVolumeClaim: {
  make(options: PersistentVolumeClaimOptions): Manifest<K8s.PersistentVolumeClaim>
} = guard<typeof PersistentVolumeClaim>("PersistentVolumeClaim", {
  make: (options) => resource(claim, checked("PersistentVolumeClaim.make", options, CLAIM))
})
