// Helm charts as Manifests. The host fetches, verifies and templates them.

import { helmCacheFileName, verifyChartDigest as verify } from "konfig:host"
import { type Effect, fail, try as attempt } from "../effect/Effect.ts"
import { type HelmDigestMismatch, RenderError } from "./errors.ts"
import { at, callSite } from "./internal/call-site.ts"
import { type CommonOptions, templated } from "./internal/helm.ts"
import { fromHost } from "./internal/host.ts"
import { checked, type Known, reportOption } from "./internal/options.ts"
import { make, type Manifest, type RawYaml } from "./Manifest.ts"

/** A release of a chart from a chart repository or a registry. */
export interface PulledReleaseOptions extends CommonOptions {
  /** An `http(s)://` repository or an `oci://` registry. */
  readonly repo: string
  readonly chart: string
  readonly version: string
  /** SHA-256 of the chart's archive, with or without `sha256:`. It is checked on every use. By default from konfig.lock. */
  readonly digest?: string | undefined
  readonly path?: undefined
}

/** A release of a chart that is in the project's repository. */
export interface LocalReleaseOptions extends CommonOptions {
  /** The chart's folder or its packaged `.tgz`, from the folder of konfig.json. */
  readonly path: string
  readonly repo?: undefined
  readonly chart?: undefined
  readonly version?: undefined
  readonly digest?: undefined
}

export type HelmReleaseOptions = PulledReleaseOptions | LocalReleaseOptions

const KNOWN: Known<PulledReleaseOptions> = {
  repo: true,
  chart: true,
  version: true,
  digest: true,
  path: true,
  values: true,
  valuesFiles: true,
  releaseName: true,
  namespace: true,
  apiVersions: true,
  extraOpts: true,
  includeCrds: true,
  skipTests: true,
  minVersion: true
}
/** A chart file of `konfig helm fetch` exports these too, and projects spread that export into a release's options. */
const KNOWN_WITH_CHART_FILE = { ...KNOWN, _konfigHelmRelease: true, id: true }

const REQUIRED_TO_PULL = ["repo", "chart", "version"] as const
const ONLY_TO_PULL = [...REQUIRED_TO_PULL, "digest"] as const
const TEXTS = [...ONLY_TO_PULL, "path", "releaseName", "namespace", "minVersion"] as const
const LISTS = ["valuesFiles", "apiVersions", "extraOpts"] as const
const FORMS = "give either `path`, or `repo`, `chart` and `version`"

export function release(options: HelmReleaseOptions): Manifest<RawYaml[]> {
  checked("Helm.release", options, KNOWN_WITH_CHART_FILE)
  const site = callSite()
  // A project may carry other members along, and none of them must reach the options that only `templated` has.
  const own: Record<string, unknown> = {}
  for (const name of Object.keys(KNOWN) as (keyof typeof KNOWN)[]) own[name] = options[name] ?? undefined
  // Such a call rendered the pulled chart before `path` had a meaning.
  if (own.path !== undefined && ONLY_TO_PULL.every((name) => own[name] !== undefined)) {
    reportOption("Helm.release", "path", `has no effect beside "repo"; ${FORMS}`, site)
    own.path = undefined
  }
  const problem = problemIn(own)
  if (problem === undefined) return templated(own, site)
  return make(() => fail(at(site, new RenderError({ message: `Helm.release: ${problem}` }))))
}

function problemIn(options: Readonly<Record<string, unknown>>): string | undefined {
  const has = (name: string): boolean => options[name] !== undefined
  const isText = (value: unknown): boolean => typeof value === "string"
  const isList = (value: unknown): boolean => Array.isArray(value) && value.every(isText)
  const notText = TEXTS.find((name) => has(name) && !isText(options[name]))
  if (notText !== undefined) return `the option "${notText}" must be a string`
  const notList = LISTS.find((name) => has(name) && !isList(options[name]))
  if (notList !== undefined) return `the option "${notList}" must be a list of strings`
  if (has("path")) {
    const other = ONLY_TO_PULL.find(has)
    return other && `the options "path" and "${other}" exclude each other; ${FORMS}`
  }
  const missing = REQUIRED_TO_PULL.find((name) => !has(name))
  return missing && `the option "${missing}" is missing; ${FORMS}`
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
