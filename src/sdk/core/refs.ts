// A ref is the name of an object, as a plain string. Its type says what kind of object, so that refs cannot be mixed up.

import { guard } from "../runtime/guard.ts"
import { checked, type Known } from "./internal/options.ts"

declare const RefBrand: unique symbol

interface Ref<Kind extends string, Key extends string = string, Ns extends string = string> {
  readonly [RefBrand]: { readonly kind: Kind; readonly key: Key; readonly namespace: Ns }
}

export type SecretRef<Name extends string = string, Key extends string = string, Ns extends string = string> =
  & Name
  & Ref<"Secret", Key, Ns>
export type ConfigMapRef<Name extends string = string, Key extends string = string> = Name & Ref<"ConfigMap", Key>
export type ServiceAccountRef<Name extends string = string> = Name & Ref<"ServiceAccount">
export type PvcRef<Name extends string = string> = Name & Ref<"Pvc">
export type BuiltImageRef<App extends string = string> = string & Ref<"Image", App>

export interface ImageOptions<App extends string = string> {
  readonly app: App
  readonly registry: string
  readonly tag: string
}

const IMAGE: Known<ImageOptions> = { app: true, registry: true, tag: true }

export function imageName(builder: string, image: ImageOptions): string {
  const { registry, app, tag } = checked(builder, image, IMAGE)
  return `${registry}/${app}:${tag}`
}

export const BuiltImageRef: {
  /** `<registry>/<app>:<tag>` */
  of<App extends string>(image: ImageOptions<App>): BuiltImageRef<App>
} = guard("BuiltImageRef", {
  of: <App extends string>(image: ImageOptions<App>) => imageName("BuiltImageRef.of", image) as BuiltImageRef<App>
})
