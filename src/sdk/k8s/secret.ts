// Secrets: written out by hand, or bound from a contract.

import { bytesToText, hash, textToBytes, usesPlaceholderSecrets } from "konfig:host"
import type { RenderServices } from "../core/context.ts"
import { provideSecret, SecretValues as secretValuesKey } from "../core/Dep.ts"
import { RenderError } from "../core/errors.ts"
import { at, callSite } from "../core/internal/call-site.ts"
import type { Need } from "../core/internal/graph-types.ts"
import { checked, type Known, type OptionsOf, reportOption } from "../core/internal/options.ts"
import { make, type Manifest } from "../core/Manifest.ts"
import type { SecretRef } from "../core/refs.ts"
import type { Key as ServiceKey } from "../effect/Context.ts"
import { fail } from "../effect/Effect.ts"
import { effect, type Layer } from "../effect/Layer.ts"
import { value } from "../effect/Redacted.ts"
import { defineSecret, type SecretEntry } from "../env/contracts.ts"
import { PLACEHOLDER, resolveValues } from "../env/internal/resolve.ts"
import type { SecretSource, SecretValues } from "../env/sources.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import type { BackendEmitInput, SecretBackend } from "./backend.ts"
import { declare, secrets } from "./internal/declarations.ts"
import { type ManifestWithRef, META, type Meta, meta, resourceWithRef } from "./internal/resource.ts"
import type { Entries } from "./storage.ts"

export interface SecretOptions<Name extends string = string, Ns extends string = string, Key extends string = string>
  extends Meta<Name, Ns>
{
  readonly type?: string | undefined
  /** Values that are base64 already. */
  readonly data?: Entries<Key> | undefined
  readonly stringData?: Entries<Key> | undefined
  readonly immutable?: boolean | undefined
}

const MAKE: Known<SecretOptions> = { ...META, type: true, data: true, stringData: true, immutable: true }

function secret(options: SecretOptions): K8s.Secret {
  const { type, data, stringData, immutable } = options
  return { apiVersion: "v1", kind: "Secret", metadata: meta(options), type, data, stringData, immutable }
}

/** A backend that may or may not require a source. */
interface AnyBackend<Name extends string = string, Key extends string = string> extends Omit<SecretBackend, "emit"> {
  emit(input: BackendEmitInput<Name, Key, true>): Manifest
}

/** How one secret of a contract reaches the cluster. */
export interface SecretBinding<Name extends string = string, Key extends string = string> {
  readonly backend?: AnyBackend<Name, Key> | undefined
  /** It must cover the contract's keys, and may have more. */
  readonly source?: (Omit<SecretSource<Key>, "keys"> & { readonly keys: readonly string[] }) | undefined
  readonly labels?: K8s.StringMap | undefined
  readonly annotations?: K8s.StringMap | undefined
}

export const BINDING: Known<SecretBinding> = { backend: true, source: true, labels: true, annotations: true }
const BIND: OptionsOf<typeof Secret.bind> = { ...BINDING, secret: true, namespace: true }

/** Only a backend writes an object, so without one there is nothing to label. */
export function checkBinding(builder: string, prefix: string, binding: SecretBinding): void {
  if (binding.backend) return
  for (const name of ["labels", "annotations"] as const) {
    if (binding[name]) reportOption(builder, prefix + name, `is ignored, since no "backend" writes an object`)
  }
}

export interface BoundSecret<Name extends string = string, Key extends string = string> {
  readonly ref: SecretRef<Name, Key>
  readonly name: Name
  readonly namespace: string
  readonly keys: readonly Key[]
  readonly envVars: K8s.EnvVar[]
  /** There if a backend was given. */
  readonly manifest: Manifest | undefined
  /** For a module's `provides`. */
  readonly refLayer: Layer<Need<"Secret", Name>>
  /** There if a source was given: the key under which `layer` provides the values. */
  readonly values?: ServiceKey<Need<"SecretValues", Name>, SecretValues<Key>>
  readonly layer?: Layer<Need<"SecretValues", Name>, RenderError, RenderServices>
}

function emit(backend: AnyBackend, input: BackendEmitInput): Manifest {
  if (!backend.requiresSource || input.source !== undefined) {
    return backend.emit(input as BackendEmitInput<string, string, true>)
  }
  const site = callSite()
  const message =
    `backend "${backend._tag}" requires a source but none was provided for secret "${input.namespace}/${input.name}"`
  return make(() => fail(at(site, new RenderError({ message }))))
}

export function bindSecret(
  contract: SecretEntry,
  binding: SecretBinding,
  namespaceOverride: string | undefined
): BoundSecret {
  const { name, keys, env } = contract
  const { backend, source, labels, annotations } = binding
  const namespace = namespaceOverride ?? contract.namespace
  declare(secrets, name, namespace, env)
  const bound = {
    ref: name as SecretRef,
    name,
    namespace,
    keys,
    envVars: keys.map((key) => ({ name: env[key]!, valueFrom: { secretKeyRef: { name, key } } })),
    manifest: backend ? emit(backend, { name, namespace, keys, labels, annotations, source }) : undefined,
    refLayer: provideSecret(name)
  }
  if (!source) return bound
  const values = secretValuesKey(name)
  return { ...bound, values, layer: effect(values, resolveValues("SecretValues", { name, namespace, keys, source })) }
}

export const Secret: {
  readonly define: typeof defineSecret
  /** A plain Secret. Its values are written as they are. */
  make<Name extends string, Ns extends string = string, Key extends string = string>(
    options: SecretOptions<Name, Ns, Key>
  ): ManifestWithRef<K8s.Secret, SecretRef<Name, Key, Ns>>
  /** Gives a contract's variables, and with a backend its manifest. */
  bind<Name extends string, Key extends string>(
    options:
      & { readonly secret: SecretEntry<Name, Key>; readonly namespace?: string | undefined }
      & SecretBinding<NoInfer<Name>, NoInfer<Key>>
  ): BoundSecret<Name, Key>
} = guard("Secret", {
  define: defineSecret,
  make(options: SecretOptions) {
    checked("Secret.make", options, MAKE)
    declare(secrets, options.name, options.namespace, options.data, options.stringData)
    return resourceWithRef<SecretOptions, K8s.Secret, never>(secret, options)
  },
  bind(options: { readonly secret: SecretEntry; readonly namespace?: string | undefined } & SecretBinding) {
    checkBinding("Secret.bind", "", checked("Secret.bind", options, BIND))
    return bindSecret(options.secret, options, options.namespace) as never
  }
})

function netstring(text: string): string {
  return `${textToBytes(text, "utf8").length}:${text},`
}

const HASH: OptionsOf<typeof hashSecretValues> = { values: true, salt: true }

/** A digest of the values, for a pod annotation that restarts the pods when a secret changes. */
export function hashSecretValues(options: { readonly values: SecretValues; readonly salt: string }): string {
  const { values, salt } = checked("hashSecretValues", options, HASH)
  const pairs = Object.keys(values).toSorted().flatMap((key) => [key, value(values[key]!)])
  // A preview cannot know this digest, and its diff passes over zeros.
  if (usesPlaceholderSecrets() && pairs.some((text) => text.includes(PLACEHOLDER))) return "0".repeat(64)
  const input = ["konfig/secret-values-hash/v1", salt, ...pairs].map(netstring).join("")
  return bytesToText(hash("sha256", textToBytes(input, "utf8")), "hex")
}
