import type { LabelSelector, ObjectMeta, OneOf, Optional, Quantities, Quantity, Resource, StringMap } from "./meta.ts"

export interface ConfigMap
  extends Resource<"ConfigMap">, Optional<{ data: StringMap; binaryData: StringMap; immutable: boolean }>
{}

export interface Secret extends
  Resource<"Secret">,
  Optional<{
    type: string
    data: StringMap
    stringData: StringMap
    immutable: boolean
  }>
{}

export interface KeyToPath {
  readonly key: string
  readonly path: string
  readonly mode?: number | undefined
}

type Projection = Optional<{ optional: boolean; defaultMode: number; items: readonly KeyToPath[] }>

/** The sources that both a pod's volume and a PersistentVolume can have. */
interface SharedSources extends
  Optional<{
    hostPath: { readonly path: string; readonly type?: string | undefined }
    nfs: { readonly server: string; readonly path: string; readonly readOnly?: boolean | undefined }
    csi: object
    awsElasticBlockStore: object
    azureDisk: object
    azureFile: object
    cephfs: object
    cinder: object
    fc: object
    flexVolume: object
    gcePersistentDisk: object
    glusterfs: object
    iscsi: object
    portworxVolume: object
    rbd: object
    vsphereVolume: object
  }>
{}

export interface Volume extends
  SharedSources,
  Optional<{
    emptyDir: Optional<{ medium: OneOf<"Memory">; sizeLimit: Quantity }>
    secret: Projection & { readonly secretName: string }
    configMap: Projection & { readonly name: string }
    persistentVolumeClaim: { readonly claimName: string; readonly readOnly?: boolean | undefined }
    projected: object
    downwardAPI: object
    ephemeral: object
    image: object
  }>
{
  readonly name: string
}

interface StorageSettings extends
  Optional<{
    accessModes: readonly OneOf<"ReadWriteOnce" | "ReadOnlyMany" | "ReadWriteMany" | "ReadWriteOncePod">[]
    storageClassName: string
    volumeAttributesClassName: string
    volumeMode: OneOf<"Filesystem" | "Block">
  }>
{}

export interface PersistentVolumeSpec extends
  SharedSources,
  StorageSettings,
  Optional<{
    capacity: Quantities
    claimRef: object
    local: { readonly path: string; readonly fsType?: string | undefined }
    mountOptions: readonly string[]
    nodeAffinity: object
    persistentVolumeReclaimPolicy: OneOf<"Retain" | "Delete" | "Recycle">
  }>
{}

export interface PersistentVolume extends Resource<"PersistentVolume"> {
  readonly spec: PersistentVolumeSpec
}

export interface PersistentVolumeClaimSpec extends
  StorageSettings,
  Optional<{
    resources: Optional<{ requests: Quantities; limits: Quantities }>
    selector: LabelSelector
    volumeName: string
    dataSource: object
    dataSourceRef: object
  }>
{}

export interface PersistentVolumeClaim extends Resource<"PersistentVolumeClaim"> {
  readonly spec: PersistentVolumeClaimSpec
}

export interface PersistentVolumeClaimTemplate
  extends Optional<{ apiVersion: string; kind: string; metadata: ObjectMeta }>
{
  readonly spec: PersistentVolumeClaimSpec
}
