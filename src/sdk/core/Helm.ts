// Helm charts as Manifests. The host fetches, verifies and templates them.

import { helmCacheFileName, helmRelease, verifyChartDigest as verify } from "konfig:host"
import { type Effect, map, try as attempt } from "../effect/Effect.ts"
import type { HelmDigestMismatch } from "./errors.ts"
import { at, callSite } from "./internal/call-site.ts"
import { fromHost, hostCall } from "./internal/host.ts"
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
  /** The oldest helm that may render this release. */
  readonly minVersion?: string | undefined
}

export function release(options: HelmReleaseOptions): Manifest<RawYaml[]> {
  const { repo, chart, version, digest, values, releaseName, namespace, extraOpts, minVersion } = options
  const origin = `helm:${chart}@${version}`
  const site = callSite()
  const documents = hostCall(
    () => helmRelease({ repo, chart, version, digest, releaseName, namespace, extraOpts, minVersion }, values),
    (error) => at(site, error)
  )
  return make(() => map(documents, (texts) => texts.map((content): RawYaml => ({ _tag: "RawYaml", content, origin }))))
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
