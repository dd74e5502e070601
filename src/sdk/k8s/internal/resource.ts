// What the resource builders share: metadata, and the Manifest around a plain object.

import type { Known } from "../../core/internal/options.ts"
import { type Manifest, ManifestTypeId } from "../../core/Manifest.ts"
import { succeed } from "../../effect/Effect.ts"
import type { ObjectMeta, StringMap } from "../api/meta.ts"

export interface ClusterMeta<Name extends string = string> {
  readonly name: Name
  readonly labels?: StringMap | undefined
  readonly annotations?: StringMap | undefined
}

export interface Meta<Name extends string = string, Ns extends string = string> extends ClusterMeta<Name> {
  readonly namespace: Ns
}

export const CLUSTER_META: Known<ClusterMeta> = { name: true, labels: true, annotations: true }
export const META: Known<Meta> = { ...CLUSTER_META, namespace: true }

export interface ManifestWithRef<A, Ref> extends Manifest<A> {
  /** The object's name, typed so that only what refers to this kind of object accepts it. */
  readonly ref: Ref
}

export function meta(options: Meta): ObjectMeta {
  return { name: options.name, namespace: options.namespace, labels: options.labels, annotations: options.annotations }
}

export function clusterMeta(options: ClusterMeta): ObjectMeta {
  return { name: options.name, labels: options.labels, annotations: options.annotations }
}

/**
 * Builds at once, so that a mistake is reported at the project's call, and again for each render after the first,
 * so that patching one result does not change the next.
 */
export function resource<Options, A>(build: (options: Options) => A, options: Options): Manifest<A> {
  let unused: A | undefined = build(options)
  return {
    [ManifestTypeId]: ManifestTypeId,
    render: () => {
      const built = unused ?? build(options)
      unused = undefined
      return succeed(built)
    }
  }
}

export function resourceWithRef<Options extends ClusterMeta, A, Ref>(
  build: (options: Options) => A,
  options: Options
): ManifestWithRef<A, Ref> {
  const manifest: Manifest<A> & { ref?: string } = resource(build, options)
  manifest.ref = options.name
  return manifest as ManifestWithRef<A, Ref>
}
