// @konfig.ts/core: manifests, modules and their dependencies, Helm, Kustomize, YAML and the diff.

export * as Bundle from "./Bundle.ts"
export * as Compose from "./Compose.ts"
export * as Dep from "./Dep.ts"
export * as Helm from "./Helm.ts"
export * as Kustomize from "./Kustomize.ts"
export * as Manifest from "./Manifest.ts"
export * as Module from "./Module.ts"
export * as Yaml from "./Yaml.ts"
export { boundary, brand, makeStrictDecoder, unsafeCoerce } from "./boundary.ts"
export * from "./config.ts"
export { RenderContext } from "./context.ts"
export * from "./diff.ts"
export {
  BoundaryDecodeError,
  CrdExtractError,
  EmbedYamlReadError,
  HelmDigestMismatch,
  HelmRenderError,
  HelmVersionTooLow,
  ImagesAppMissing,
  ImagesEnvMissing,
  KustomizeRenderError,
  processDetail,
  ProcessError,
  RenderError
} from "./errors.ts"
export * from "./images.ts"
export { runProcessExit, runProcessString } from "./process.ts"
export { BuiltImageRef } from "./refs.ts"
export { render, renderManifest } from "./render.ts"

export type { BundleHandle, BundleSetResult } from "./Bundle.ts"
export type { RenderServices } from "./context.ts"
export type { AnyRenderError } from "./errors.ts"
export type { HelmReleaseOptions, LocalReleaseOptions, PulledReleaseOptions } from "./Helm.ts"
export type { Need, Provide } from "./internal/graph-types.ts"
export type { KubernetesObject } from "./internal/map-objects.ts"
export type { KustomizeBuildOptions } from "./Kustomize.ts"
export type { EmbedDirOptions, EmbedYamlSource, RawYaml } from "./Manifest.ts"
export type { ConfigMapRef, PvcRef, SecretRef, ServiceAccountRef } from "./refs.ts"
export type { RenderOptions } from "./render.ts"
