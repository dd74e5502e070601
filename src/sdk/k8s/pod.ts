// A pod, its volumes and its labels. These give plain values, not Manifests.

import { checked, type Known, NEWER, type OptionsOf } from "../core/internal/options.ts"
import type { ConfigMapRef, PvcRef, SecretRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { newerBut, pick, POD } from "./internal/fields.ts"
import { checkMounts } from "./internal/mistakes.ts"

export interface ImagePullSecret {
  readonly name: SecretRef
}

/** A pod spec as the builders take it: its pull secrets are refs. */
export interface PodSpec extends K8s.PodSpec {
  readonly imagePullSecrets?: readonly ImagePullSecret[] | undefined
}

export type Pod = Pick<K8s.PodSpec, "volumes" | "containers" | "initContainers">

const DEFINE: Known<K8s.PodSpec> = newerBut(POD, "volumes", "containers", "initContainers")

export const Pod: {
  /** Fails if a container mounts something that is not in `volumes`. */
  define(pod: Pod): Pod
  /** The other fields of a pod need edition 2. */
  define(pod: PodSpec): PodSpec
  imagePullSecret(ref: SecretRef): ImagePullSecret
} = guard<typeof Pod>("Pod", {
  define(given: PodSpec) {
    const pod = checked("Pod.define", given, DEFINE)
    const { volumes, containers, initContainers } = pod
    checkMounts(initContainers, volumes)
    checkMounts(containers, volumes)
    const first = { volumes, containers, initContainers }
    return { ...first, ...pick<PodSpec>(pod, POD) }
  },
  imagePullSecret: (ref) => ({ name: ref })
})

export type Volume = K8s.Volume

type VolumeOptions<Extras> = { readonly name: string } & K8s.Optional<Extras>

type Projected = VolumeOptions<{ optional: boolean; defaultMode: number; items: readonly K8s.KeyToPath[] }>

const EMPTY: OptionsOf<typeof Volume.empty> = { name: true, medium: true, sizeLimit: true }
const FROM_CONFIG_MAP: OptionsOf<typeof Volume.fromConfigMap> = {
  name: true,
  ref: true,
  optional: true,
  defaultMode: true,
  items: true
}
const FROM_SECRET: OptionsOf<typeof Volume.fromSecret> = { ...FROM_CONFIG_MAP, items: NEWER }
const FROM_PVC: OptionsOf<typeof Volume.fromPvc> = { name: true, claim: true, readOnly: true }

export const Volume: {
  empty(options: VolumeOptions<{ medium: K8s.OneOf<"Memory">; sizeLimit: K8s.Quantity }>): Volume
  fromSecret(options: { readonly ref: SecretRef } & Projected): Volume
  fromConfigMap(options: { readonly ref: ConfigMapRef } & Projected): Volume
  fromPvc(options: { readonly claim: PvcRef } & VolumeOptions<{ readOnly: boolean }>): Volume
  /** The name of a volume, for a mount. */
  mountRef<Name extends string>(name: Name): Name
} = guard<typeof Volume>("Volume", {
  empty(options) {
    const { name, medium, sizeLimit } = checked("Volume.empty", options, EMPTY)
    return { name, emptyDir: { medium, sizeLimit } }
  },
  fromSecret(options) {
    const { name, ref, optional, defaultMode, items } = checked("Volume.fromSecret", options, FROM_SECRET)
    return { name, secret: { secretName: ref, optional, defaultMode, items } }
  },
  fromConfigMap(options) {
    const { name, ref, optional, defaultMode, items } = checked("Volume.fromConfigMap", options, FROM_CONFIG_MAP)
    return { name, configMap: { name: ref, optional, defaultMode, items } }
  },
  fromPvc(options) {
    const { name, claim, readOnly } = checked("Volume.fromPvc", options, FROM_PVC)
    return { name, persistentVolumeClaim: { claimName: claim, readOnly } }
  },
  mountRef: (name) => name
})

/** The labels that pick out one set of pods. */
export interface Selector<Labels extends Readonly<Record<string, string>> = Readonly<Record<string, string>>> {
  readonly labels: Labels
}

export const Selector: {
  make<const Labels extends Readonly<Record<string, string>>>(labels: Labels): Selector<Labels>
} = guard<typeof Selector>("Selector", { make: (labels) => ({ labels }) })
