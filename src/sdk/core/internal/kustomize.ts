// Kustomizations as Manifests, for `Kustomize.build` and for the Applications that are loaded.

import { type HostError, kustomizeBuild } from "konfig:host"
import { map } from "../../effect/Effect.ts"
import { standingFor } from "../../runtime/origins.ts"
import { KustomizeRenderError } from "../errors.ts"
import { make, type Manifest, type RawYaml } from "../Manifest.ts"
import { at, type CallSite } from "./call-site.ts"
import { hostCall } from "./host.ts"

type Texts = Readonly<Record<string, string>>

export interface ArgoKustomizePatch {
  readonly path?: string | undefined
  readonly patch?: string | undefined
  readonly target?: {
    readonly group?: string | undefined
    readonly version?: string | undefined
    readonly kind?: string | undefined
    readonly name?: string | undefined
    readonly namespace?: string | undefined
    readonly labelSelector?: string | undefined
    readonly annotationSelector?: string | undefined
  } | undefined
  readonly options?: Readonly<Record<string, boolean>> | undefined
}

/** An Application's `spec.source.kustomize`. */
export interface ArgoKustomize {
  readonly namePrefix?: string | undefined
  readonly nameSuffix?: string | undefined
  readonly namespace?: string | undefined
  readonly images?: readonly string[] | undefined
  readonly replicas?: readonly { readonly name: string; readonly count: number | string }[] | undefined
  readonly commonLabels?: Texts | undefined
  readonly forceCommonLabels?: boolean | undefined
  readonly labelWithoutSelector?: boolean | undefined
  readonly labelIncludeTemplates?: boolean | undefined
  readonly commonAnnotations?: Texts | undefined
  readonly forceCommonAnnotations?: boolean | undefined
  readonly patches?: readonly ArgoKustomizePatch[] | undefined
  readonly components?: readonly string[] | undefined
  readonly ignoreMissingComponents?: boolean | undefined
  /** The caller substitutes the variables. */
  readonly commonAnnotationsEnvsubst?: boolean | undefined
  /** The caller judges whether the kustomize on `PATH` will do. */
  readonly version?: string | undefined
  /** This and `apiVersions` are only for `helmCharts`, which are refused. */
  readonly kubeVersion?: string | undefined
  readonly apiVersions?: readonly string[] | undefined
}

/** Both paths start at the folder of konfig.json. */
export interface KustomizeSource {
  readonly path: string
  /** The top of the repository. By default it is that of the commit or the working tree. */
  readonly top?: string | undefined
  readonly argoCD?: ArgoKustomize | undefined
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
