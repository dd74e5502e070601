// Helm charts as Manifests. The host fetches, verifies and templates them.

import { helmCacheFileName, helmRelease, verifyChartDigest as verify } from "konfig:host"
import { type Effect, map, try as attempt } from "../effect/Effect.ts"
import type { HelmDigestMismatch } from "./errors.ts"
import { at, callSite } from "./internal/call-site.ts"
import { fromHost, hostCall } from "./internal/host.ts"
import { checked, type Known } from "./internal/options.ts"
import { make, type Manifest, type RawYaml } from "./Manifest.ts"

export interface HelmReleaseOptions {
  /** An `http(s)://` repository or an `oci://` registry. */
  readonly repo: string
  readonly chart: string
  readonly version: string
  /** SHA-256 of the chart's archive, with or without `sha256:`. It is checked on every use. */
  readonly digest: string
  readonly values: object
  /** By default the chart's name. */
  readonly releaseName?: string | undefined
  /** The release's namespace, which is also set on namespaced objects that have none. */
  readonly namespace?: string | undefined
  /** Appended to `helm template`. */
  readonly extraOpts?: readonly string[] | undefined
  /** Whether the CRDs in the `crds/` of the chart and its subcharts are rendered. By default only in edition 2. */
  readonly includeCrds?: boolean | undefined
  /** Whether the hooks for `helm test` are left out. By default only in edition 2. */
  readonly skipTests?: boolean | undefined
  /** The oldest helm that may render this release. */
  readonly minVersion?: string | undefined
}

const KNOWN: Known<HelmReleaseOptions> = {
  repo: true,
  chart: true,
  version: true,
  digest: true,
  values: true,
  releaseName: true,
  namespace: true,
  extraOpts: true,
  includeCrds: true,
  skipTests: true,
  minVersion: true
}
/** A chart file of `konfig helm fetch` exports these too, and projects spread that export into a release's options. */
const KNOWN_WITH_CHART_FILE = { ...KNOWN, _konfigHelmRelease: true, id: true }

/** How many releases have been defined for each chart, release name and namespace. */
const copies = new Map<string, number>()

export function release(options: HelmReleaseOptions): Manifest<RawYaml[]> {
  checked("Helm.release", options, KNOWN_WITH_CHART_FILE)
  const { repo, chart, version, digest, values, releaseName, namespace } = options
  const { extraOpts, includeCrds, skipTests, minVersion } = options
  const origin = `helm:${chart}@${version}`
  const site = callSite()
  const key = `${chart} ${releaseName} ${namespace}`
  const copy = copies.get(key) ?? 0
  copies.set(key, copy + 1)
  const given = { repo, chart, version, digest, releaseName, namespace, extraOpts, includeCrds, skipTests, minVersion }
  return make((ctx) =>
    map(
      hostCall(() => helmRelease({ ...given, copy, k8sVersion: ctx?.k8sVersion }, values), (error) => at(site, error)),
      (texts) => texts.map((content): RawYaml => ({ _tag: "RawYaml", content, origin }))
    )
  )
}

interface Chart {
  readonly chart: string
  readonly version: string
}

/** The archive's name in the chart cache. */
export function cacheFileName({ chart, version, digest }: Chart & { readonly digest?: string | undefined }): string {
  return helmCacheFileName(chart, version, digest)
}

/** Deletes the archive, and fails, if it does not have this digest. */
export function verifyChartDigest(
  options: Chart & { readonly digest: string; readonly cachedTgz: string }
): Effect<void, HelmDigestMismatch> {
  return attempt({
    try: () => verify(options.chart, options.version, options.digest, options.cachedTgz),
    catch: (thrown) => fromHost(thrown) as HelmDigestMismatch
  })
}
