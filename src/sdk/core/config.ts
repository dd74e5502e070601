// konfig.json, for projects that read it themselves. The command line has its own reader.

import { type Effect, sync } from "../effect/Effect.ts"
import {
  Array as List,
  Literals,
  optionalKey,
  Record as Mapping,
  type Schema,
  type SchemaError,
  String as Text,
  Struct,
  withDecodingDefaultKey
} from "../effect/Schema.ts"
import { makeStrictDecoder } from "./boundary.ts"

export const DEFAULT_HELM_CACHE_DIR = ".konfig/helm-cache"
export const DEFAULT_HELM_MIN_VERSION = "3.16.0"
export const DEFAULT_CRD_OUT_DIR = ".generated/crd"
export const DEFAULT_CHARTS_DIR = "infra/k8s-konfig/charts"

export const KONFIG_HELM_CACHE_ENV = "KONFIG_HELM_CACHE"
export const KONFIG_HELM_MIN_VERSION_ENV = "KONFIG_HELM_MIN_VERSION"
export const KONFIG_CRD_OUT_DIR_ENV = "KONFIG_CRD_OUT_DIR"
export const KONFIG_CHARTS_DIR_ENV = "KONFIG_CHARTS_DIR"

const textOr = (fallback: string) => Text.pipe(withDecodingDefaultKey(sync(() => fallback)))
const texts = List(Text).pipe(withDecodingDefaultKey(sync(() => [])))
const optionalText = optionalKey(Text)

export interface EnvEntry {
  readonly entry: string
}
export const EnvEntry: Schema<EnvEntry> = Struct({ entry: Text })

export interface OutDir {
  readonly manifests: string
}
export const OutDir: Schema<OutDir> = Struct({ manifests: Text })

export interface CrdConfig {
  readonly outDir: string
}
export const CrdConfig: Schema<CrdConfig> = Struct({ outDir: textOr(DEFAULT_CRD_OUT_DIR) })

export interface HelmConfig {
  readonly cacheDir: string
  readonly minVersion: string
}
export const HelmConfig: Schema<HelmConfig> = Struct({
  cacheDir: textOr(DEFAULT_HELM_CACHE_DIR),
  minVersion: textOr(DEFAULT_HELM_MIN_VERSION)
})

export interface DiffConfig {
  readonly baseline: string
}
export const DiffConfig: Schema<DiffConfig> = Struct({ baseline: Text })

export interface ServicesConfig {
  readonly outFile?: string
  readonly globalPaths: readonly string[]
}
export const ServicesConfig: Schema<ServicesConfig> = Struct({ outFile: optionalText, globalPaths: texts })

export interface ClusterSpec {
  readonly registry?: string
  readonly ingressClass?: string
  readonly storageClass?: string
  readonly repositoryUrl?: string
}
export const ClusterSpec: Schema<ClusterSpec> = Struct({
  registry: optionalText,
  ingressClass: optionalText,
  storageClass: optionalText,
  repositoryUrl: optionalText
})

export interface KonfigConfig {
  readonly $schema?: string
  readonly edition?: 1 | 2
  readonly root: string
  readonly cluster: string
  readonly modules: string
  readonly charts: string
  readonly envs: Readonly<Record<string, EnvEntry>>
  readonly outDir: OutDir
  readonly crd: CrdConfig
  readonly helm: HelmConfig
  readonly diff?: DiffConfig
  readonly services?: ServicesConfig
  readonly clusters?: Readonly<Record<string, ClusterSpec>>
  readonly cacheInclude: readonly string[]
}
export const KonfigConfig: Schema<KonfigConfig> = Struct({
  $schema: optionalText,
  edition: optionalKey(Literals([1, 2])),
  root: Text,
  cluster: textOr("cluster.ts"),
  modules: textOr("modules"),
  charts: textOr(DEFAULT_CHARTS_DIR),
  envs: Mapping(Text, EnvEntry),
  outDir: OutDir,
  crd: CrdConfig.pipe(withDecodingDefaultKey(sync(() => ({ outDir: DEFAULT_CRD_OUT_DIR })))),
  helm: HelmConfig.pipe(
    withDecodingDefaultKey(sync(() => ({ cacheDir: DEFAULT_HELM_CACHE_DIR, minVersion: DEFAULT_HELM_MIN_VERSION })))
  ),
  diff: optionalKey(DiffConfig),
  services: optionalKey(ServicesConfig),
  clusters: optionalKey(Mapping(Text, ClusterSpec)),
  cacheInclude: texts
})

export function decodeKonfigConfigSync(input: unknown): KonfigConfig {
  return makeStrictDecoder(KonfigConfig).sync(input)
}

export function decodeKonfigConfigEffect(input: unknown): Effect<KonfigConfig, SchemaError> {
  return makeStrictDecoder(KonfigConfig).effect(input)
}
