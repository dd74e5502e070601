// Kustomizations as Manifests, for `Kustomize.build` and for the Applications that are loaded.

import { type HostError, kustomizeBuild } from "konfig:host"
import { map } from "../../effect/Effect.ts"
import { standingFor } from "../../runtime/origins.ts"
import { KustomizeRenderError } from "../errors.ts"
import { make, type Manifest, type RawYaml } from "../Manifest.ts"
import { at, type CallSite } from "./call-site.ts"
import { hostCall } from "./host.ts"

/** Both paths start at the folder of konfig.json. */
export interface KustomizeSource {
  readonly path: string
  /** The top of the repository. By default it is that of the commit or the working tree. */
  readonly top?: string | undefined
  /** An Application's `spec.source.kustomize`, which only the host reads. */
  readonly argoCD?: object | undefined
}

export function kustomized({ path, top, argoCD }: KustomizeSource, site: CallSite): Manifest<RawYaml[]> {
  const origin = `kustomize:${path}`
  const failed = (thrown: unknown): KustomizeRenderError => {
    const { message, path: shown, unsupported } = thrown as HostError & { readonly path?: string; readonly unsupported?: string }
    return at(site, standingFor(thrown, new KustomizeRenderError({ message, path: shown ?? path, unsupported })))
  }
  return make(() =>
    map(
      hostCall(() => kustomizeBuild({ path, top, argoCD }), failed),
      (texts) => texts.map((content): RawYaml => ({ _tag: "RawYaml", content, origin }))
    )
  )
}
