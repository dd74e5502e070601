// The release behind `Helm.release` and behind the Helm sources of `Application.load`.

import { helmRelease } from "konfig:host"
import { map } from "../../effect/Effect.ts"
import { make, type Manifest, type RawYaml } from "../Manifest.ts"
import { at, type CallSite } from "./call-site.ts"
import { hostCall } from "./host.ts"

/**
 * A file of the repository, from the folder of konfig.json, or one inside the archive of a pulled chart. Among
 * `valuesFiles`, `inChart` may be a glob. It is an error if nothing is there, unless the file is `optional`.
 */
export type ValuesFile = string | { readonly inChart: string; readonly optional?: boolean | undefined }

export interface CommonOptions {
  /** These win over `valuesFiles`. */
  readonly values?: object | undefined
  /** YAML files in the repository, from the folder of konfig.json. A later one wins over an earlier one. */
  readonly valuesFiles?: readonly string[] | undefined
  /** By default the chart's name. */
  readonly releaseName?: string | undefined
  /** The release's namespace, which is also set on namespaced objects that have none. */
  readonly namespace?: string | undefined
  /** What the chart sees in `.Capabilities.APIVersions`, beside helm's own and `helm.apiVersions` of konfig.json. */
  readonly apiVersions?: readonly string[] | undefined
  /** Appended to `helm template`. */
  readonly extraOpts?: readonly string[] | undefined
  /** Whether the CRDs in the `crds/` of the chart and its subcharts are rendered. By default only in edition 2. */
  readonly includeCrds?: boolean | undefined
  /** Whether the hooks for `helm test` are left out. By default only in edition 2. */
  readonly skipTests?: boolean | undefined
  /** The oldest helm that may render this release. */
  readonly minVersion?: string | undefined
}

/** Has either `path`, or `repo`, `chart` and `version`, which Helm.ts describes. */
export interface TemplatedRelease extends Omit<CommonOptions, "valuesFiles"> {
  readonly path?: string | undefined
  readonly repo?: string | undefined
  readonly chart?: string | undefined
  readonly version?: string | undefined
  readonly digest?: string | undefined
  readonly valuesFiles?: readonly ValuesFile[] | undefined
  /** The top of the repository, from the folder of konfig.json. */
  readonly top?: string | undefined
  /** Wins over the context and konfig.json. */
  readonly kubeVersion?: string | undefined
  /** `--set-file`, after `extraOpts`. `name` is in the syntax of `--set`. */
  readonly setFiles?: readonly { readonly name: string; readonly path: ValuesFile }[] | undefined
  /** YAML that helm gets untouched, in the place of `values`. */
  readonly valuesText?: string | undefined
  /**
   * The objects are exactly those that helm gives Argo CD, in any edition. `namespace` is not set on them, CRDs and test
   * hooks are included unless the release says otherwise, `apiVersions` replaces that of konfig.json, and the
   * dependencies of a dependency are not fetched.
   */
  readonly asArgoCD?: boolean | undefined
}

/** How many releases have been defined for each chart, release name and namespace. */
const copies = new Map<string, number>()

export function templated(release: TemplatedRelease, site: CallSite): Manifest<RawYaml[]> {
  const { values, ...given } = release
  const origin = `helm:${given.path ?? `${given.chart}@${given.version}`}`
  const key = `${given.path === undefined ? given.chart : `path:${given.path}`} ${given.releaseName} ${given.namespace}`
  const copy = copies.get(key) ?? 0
  copies.set(key, copy + 1)
  return make((ctx) =>
    map(
      hostCall(() => helmRelease({ ...given, copy, k8sVersion: ctx?.k8sVersion }, values, site ?? ""), (error) => at(site, error)),
      (texts) => texts.map((content): RawYaml => ({ _tag: "RawYaml", content, origin }))
    )
  )
}
