// A pod, its volumes and its labels. These give plain values, not Manifests.

import type { ConfigMapRef, PvcRef, SecretRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { checkMounts } from "./internal/mistakes.ts"

export interface ImagePullSecret {
  readonly name: SecretRef
}

/** A pod spec as the builders take it: its pull secrets are refs. */
export interface PodSpec extends K8s.PodSpec {
  readonly imagePullSecrets?: readonly ImagePullSecret[] | undefined
}

export type Pod = Pick<K8s.PodSpec, "volumes" | "containers" | "initContainers">

export const Pod: {
  /** Fails if a container mounts something that is not in `volumes`. */
  define(pod: Pod): Pod
  imagePullSecret(ref: SecretRef): ImagePullSecret
} = guard<typeof Pod>("Pod", {
  define({ volumes, containers, initContainers }) {
    checkMounts(initContainers, volumes)
    checkMounts(containers, volumes)
    return { volumes, containers, initContainers }
  },
  imagePullSecret: (ref) => ({ name: ref })
})

export type Volume = K8s.Volume

type VolumeOptions<Extras> = { readonly name: string } & K8s.Optional<Extras>

export const Volume: {
  empty(options: VolumeOptions<{ medium: K8s.OneOf<"Memory">; sizeLimit: K8s.Quantity }>): Volume
  fromSecret(options: { readonly ref: SecretRef } & VolumeOptions<{ optional: boolean; defaultMode: number }>): Volume
  fromConfigMap(
    options:
      & { readonly ref: ConfigMapRef }
      & VolumeOptions<{ optional: boolean; defaultMode: number; items: readonly K8s.KeyToPath[] }>
  ): Volume
  fromPvc(options: { readonly claim: PvcRef } & VolumeOptions<{ readOnly: boolean }>): Volume
  /** The name of a volume, for a mount. */
  mountRef<Name extends string>(name: Name): Name
} = guard<typeof Volume>("Volume", {
  empty: ({ name, medium, sizeLimit }) => ({ name, emptyDir: { medium, sizeLimit } }),
  fromSecret: ({ name, ref, optional, defaultMode }) => ({ name, secret: { secretName: ref, optional, defaultMode } }),
  fromConfigMap: ({ name, ref, optional, defaultMode, items }) => ({
    name,
    configMap: { name: ref, optional, defaultMode, items }
  }),
  fromPvc: ({ name, claim, readOnly }) => ({ name, persistentVolumeClaim: { claimName: claim, readOnly } }),
  mountRef: (name) => name
})

/** The labels that pick out one set of pods. */
export interface Selector<Labels extends Readonly<Record<string, string>> = Readonly<Record<string, string>>> {
  readonly labels: Labels
}

export const Selector: {
  make<const Labels extends Readonly<Record<string, string>>>(labels: Labels): Selector<Labels>
} = guard<typeof Selector>("Selector", { make: (labels) => ({ labels }) })
