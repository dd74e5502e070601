// @konfig.ts/external-secrets: the operator fetches the values in the cluster, so a render never sees them.

import { warn } from "konfig:host"
import { checked, type Known } from "../core/internal/options.ts"
import { make } from "../core/Manifest.ts"
import { labelOf } from "../env/internal/resolve.ts"
import type { BackendEmitInput, SecretBackend } from "../k8s/backend.ts"
import { meta } from "../k8s/internal/resource.ts"
import type { OneOf, Optional, Resource } from "../k8s/K8s.ts"
import { guard } from "../runtime/guard.ts"

export interface SecretStoreRef {
  readonly name: string
  /** By default `SecretStore`. */
  readonly kind?: OneOf<"SecretStore" | "ClusterSecretStore"> | undefined
}

export interface ExternalSecretRemoteRef extends
  Optional<{
    property: string
    version: string
    metadataPolicy: string
    conversionStrategy: OneOf<"Default" | "Unicode">
    decodingStrategy: OneOf<"None" | "Auto" | "Base64" | "Base64URL">
  }>
{
  readonly key: string
}

export interface ExternalSecretTarget extends
  Optional<{
    name: string
    creationPolicy: OneOf<"Owner" | "Orphan" | "Merge" | "None">
    deletionPolicy: OneOf<"Retain" | "Delete" | "Merge">
    immutable: boolean
    template: object
  }>
{}

export interface ExternalSecretsBackendOptions<Key extends string = string> {
  readonly secretStoreRef: SecretStoreRef
  readonly refreshInterval?: string | undefined
  /** Where each key is in the store. By default under its own name. */
  readonly remoteRef?: ((key: Key) => ExternalSecretRemoteRef) | undefined
  readonly target?: ExternalSecretTarget | undefined
}

export interface ExternalSecret extends Resource<"ExternalSecret"> {
  readonly spec: Omit<ExternalSecretsBackendOptions, "remoteRef"> & {
    readonly data: readonly { readonly secretKey: string; readonly remoteRef: ExternalSecretRemoteRef }[]
  }
}

function externalSecret<Key extends string>(
  options: ExternalSecretsBackendOptions<Key>,
  secret: BackendEmitInput<string, Key>
): ExternalSecret {
  const { secretStoreRef, refreshInterval, remoteRef, target } = options
  if (target?.name !== undefined && target.name !== secret.name) {
    warn(
      `${
        labelOf("ExternalSecrets", secret)
      }: target.name is "${target.name}", but the variables read the Secret "${secret.name}"`
    )
  }
  return {
    apiVersion: "external-secrets.io/v1",
    kind: "ExternalSecret",
    metadata: meta(secret),
    spec: {
      secretStoreRef: { name: secretStoreRef.name, kind: secretStoreRef.kind ?? "SecretStore" },
      refreshInterval,
      target,
      data: secret.keys.map((key) => ({ secretKey: key, remoteRef: remoteRef ? remoteRef(key) : { key } }))
    }
  }
}

const BACKEND: Known<ExternalSecretsBackendOptions> = {
  secretStoreRef: { name: true, kind: true },
  refreshInterval: true,
  remoteRef: true,
  target: true
}

export const ExternalSecrets: {
  backend<Name extends string = string, Key extends string = string>(
    options: ExternalSecretsBackendOptions<Key>
  ): SecretBackend<Name, Key, false>
} = guard<typeof ExternalSecrets>("ExternalSecrets", {
  backend(options) {
    checked("ExternalSecrets.backend", options, BACKEND)
    return {
      _tag: "ExternalSecrets",
      requiresSource: false,
      emit: (secret) => make(() => externalSecret(options, secret))
    }
  }
})
