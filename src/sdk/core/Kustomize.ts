// Kustomizations as Manifests. The host runs the real kustomize.

import { callSite } from "./internal/call-site.ts"
import { kustomized } from "./internal/kustomize.ts"
import { checked, type Known } from "./internal/options.ts"
import type { Manifest, RawYaml } from "./Manifest.ts"

export interface KustomizeBuildOptions {
  /** The kustomization's folder, from that of konfig.json. */
  readonly path: string
}

const KNOWN: Known<KustomizeBuildOptions> = { path: true }

/**
 * The objects of `kustomize build`. Bases and components may lie anywhere in the repository. Remote ones, `helmCharts`
 * and plugins are refused.
 */
export function build(options: KustomizeBuildOptions): Manifest<RawYaml[]> {
  const path = checked("Kustomize.build", options, KNOWN)?.path
  if (typeof path !== "string") throw new TypeError("Kustomize.build needs { path }, the folder of a kustomization")
  return kustomized({ path }, callSite())
}
