// A backend makes the manifest of a bound secret. The simplest, a plain Secret, is here; the others are packages.

import { warn } from "konfig:host"
import { checked, type Known } from "../core/internal/options.ts"
import { make, type Manifest } from "../core/Manifest.ts"
import { map } from "../effect/Effect.ts"
import { resolvePlaintext } from "../env/internal/resolve.ts"
import type { SecretSource } from "../env/sources.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { type Meta, meta } from "./internal/resource.ts"

export interface BackendEmitInput<
  Name extends string = string,
  Key extends string = string,
  RequiresSource extends boolean = boolean
> extends Meta<Name> {
  readonly keys: readonly Key[]
  readonly source: RequiresSource extends true ? SecretSource<Key> : SecretSource<Key> | undefined
}

export interface SecretBackend<
  Name extends string = string,
  Key extends string = string,
  RequiresSource extends boolean = boolean
> {
  readonly _tag: string
  /** Whether `emit` needs the plaintext. */
  readonly requiresSource: RequiresSource
  emit(input: BackendEmitInput<Name, Key, RequiresSource>): Manifest
}

export interface NativeSecretOptions {
  readonly type?: string | undefined
  readonly immutable?: boolean | undefined
  readonly silenceWarning?: boolean | undefined
}

const BACKEND: Known<NativeSecretOptions> = { type: true, immutable: true, silenceWarning: true }

export const NativeSecret: {
  /** Writes the values in plaintext, so it is for local clusters and tests. */
  backend<Name extends string = string, Key extends string = string>(
    options?: NativeSecretOptions
  ): SecretBackend<Name, Key, true>
} = guard<typeof NativeSecret>("NativeSecret", {
  backend(options = {}) {
    const { type, immutable, silenceWarning } = checked("NativeSecret.backend", options, BACKEND)
    return {
      _tag: "NativeSecret",
      requiresSource: true,
      emit: (secret) =>
        make(() => {
          if (silenceWarning !== true) {
            warn(
              `Secret ${secret.namespace}/${secret.name} is written as plaintext; `
                + "use an encrypting backend, or pass silenceWarning: true"
            )
          }
          return map(
            resolvePlaintext("NativeSecret", secret),
            (stringData): K8s.Secret => ({
              apiVersion: "v1",
              kind: "Secret",
              metadata: meta(secret),
              type,
              stringData,
              immutable
            })
          )
        })
    }
  }
})
