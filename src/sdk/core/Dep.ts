// What modules need and provide. `Dep.<Kind>(name)` is the service key `<Kind>:<name>`; `yield*` gives its value.

import type { Service } from "../effect/Context.ts"
import { makeKey } from "../effect/internal/extension.ts"
import { type Layer, succeed } from "../effect/Layer.ts"
import type { Redacted } from "../effect/Redacted.ts"
import type { Need, Provide } from "./internal/graph-types.ts"
import { openConfigMaps, openSecrets } from "./internal/open-names.ts"
import {
  BuiltImageRef,
  type ConfigMapRef,
  imageName,
  type ImageOptions,
  type PvcRef,
  type SecretRef,
  type ServiceAccountRef
} from "./refs.ts"

export { BuiltImageRef }
export type { ConfigMapRef, Need, Provide, PvcRef, SecretRef, ServiceAccountRef }

export function Secret<Name extends string, Key extends string = string>(
  name: Name
): Service<Need<"Secret", Name>, SecretRef<Name, Key>> {
  openSecrets.add(name)
  return makeKey(`Secret:${name}`)
}

export function ConfigMap<Name extends string, Key extends string = string>(
  name: Name
): Service<Need<"ConfigMap", Name>, ConfigMapRef<Name, Key>> {
  openConfigMaps.add(name)
  return makeKey(`ConfigMap:${name}`)
}

export function ServiceAccount<Name extends string>(
  name: Name
): Service<Need<"ServiceAccount", Name>, ServiceAccountRef<Name>> {
  return makeKey(`ServiceAccount:${name}`)
}

export function Pvc<Name extends string>(name: Name): Service<Need<"Pvc", Name>, PvcRef<Name>> {
  return makeKey(`Pvc:${name}`)
}

/** Provided by every module in that namespace. */
export function Namespace<Name extends string>(name: Name): Service<Need<"Namespace", Name>, Name> {
  return makeKey(`Namespace:${name}`)
}

/** Provided by the Argo CD Application of that name. */
export function Application<Name extends string>(name: Name): Service<Need<"Application", Name>, Name> {
  return makeKey(`Application:${name}`)
}

export function Image<App extends string>(app: App): Service<Need<"Image", App>, BuiltImageRef<App>> {
  return makeKey(`Image:${app}`)
}

/** Provided by the `layer` of a secret that is bound to a source. */
export function SecretValues<Name extends string, Key extends string = string>(
  name: Name
): Service<Need<"SecretValues", Name>, { readonly [K in Key]: Redacted<string> }> {
  return makeKey(`SecretValues:${name}`)
}

/** The module of that name, once it is built. */
export function App<Name extends string, Value = { readonly name: string; readonly manifests: readonly unknown[] }>(
  name: Name
): Service<Need<"App", Name>, Value> {
  return makeKey(`App:${name}`)
}

function provide<Kind extends string, Name extends string>(
  kind: Kind,
  name: Name,
  value: string
): Layer<Provide<Kind, Name>> {
  return succeed(makeKey<Provide<Kind, Name>, string>(`${kind}:${name}`), value)
}

export function provideSecret<Name extends string>(name: Name): Layer<Provide<"Secret", Name>> {
  return provide("Secret", name, name)
}

export function provideConfigMap<Name extends string>(name: Name): Layer<Provide<"ConfigMap", Name>> {
  return provide("ConfigMap", name, name)
}

export function provideServiceAccount<Name extends string>(name: Name): Layer<Provide<"ServiceAccount", Name>> {
  return provide("ServiceAccount", name, name)
}

export function providePvc<Name extends string>(name: Name): Layer<Provide<"Pvc", Name>> {
  return provide("Pvc", name, name)
}

export function provideNamespace<Name extends string>(name: Name): Layer<Provide<"Namespace", Name>> {
  return provide("Namespace", name, name)
}

export function provideApplication<Name extends string>(name: Name): Layer<Provide<"Application", Name>> {
  return provide("Application", name, name)
}

/** Provides `Dep.Image(app)` as `<registry>/<app>:<tag>`. */
export function provideImage<App extends string>(image: ImageOptions<App>): Layer<Provide<"Image", App>> {
  return provide("Image", image.app, imageName("Dep.provideImage", image))
}
