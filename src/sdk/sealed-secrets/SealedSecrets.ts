import { env, serializeYaml, usesPlaceholderSecrets } from "konfig:host"
import type { RenderServices } from "../core/context.ts"
import { RenderError } from "../core/errors.ts"
import { checked, type Known } from "../core/internal/options.ts"
import { make } from "../core/Manifest.ts"
import { type Effect, gen, map, mapError, succeed } from "../effect/Effect.ts"
import { labelOf, PLACEHOLDER, resolvePlaintext, type Sourced } from "../env/internal/resolve.ts"
import type { SecretBackend } from "../k8s/backend.ts"
import type { Meta } from "../k8s/internal/resource.ts"
import { resolveCertPath, runKubeseal, type SealedSecret, type SealedSecretScope } from "./kubeseal.ts"

export interface SealedSecretsBackendOptions {
  /** By default `strict`. */
  readonly scope?: SealedSecretScope | undefined
  /** By default the variable `KUBESEAL_CERT`. */
  readonly certPath?: string | undefined
}

const BACKEND: Known<SealedSecretsBackendOptions> = { scope: true, certPath: true }

function seal(
  secret: Sourced,
  scope: SealedSecretScope,
  certPathOption: string | undefined
): Effect<SealedSecret, RenderError, RenderServices> {
  const failure = (reason: string) => (cause: unknown) =>
    new RenderError({ message: `${labelOf("SealedSecrets", secret)}: ${reason}`, cause })
  return gen(function*() {
    const certPath = yield* mapError(resolveCertPath({ certPath: certPathOption }), failure("cert missing"))
    const stringData = yield* resolvePlaintext("SealedSecrets", secret)
    const metadata = { name: secret.name, namespace: secret.namespace }
    const plainSecretYaml = serializeYaml({ apiVersion: "v1", kind: "Secret", metadata, type: "Opaque", stringData })
    return yield* mapError(runKubeseal({ plainSecretYaml, certPath, scope }), failure("kubeseal failed"))
  })
}

/** What kubeseal would print, less the ciphertext: for a preview, which does not get `KUBESEAL_CERT`. */
function placeholder({ name, namespace, keys }: Sourced, scope: SealedSecretScope): SealedSecret {
  const annotations = scope === "strict" ? undefined : { [`sealedsecrets.bitnami.com/${scope}`]: "true" }
  const metadata = { name, namespace, annotations }
  const encryptedData = Object.fromEntries(keys.map((key) => [key, PLACEHOLDER]))
  return {
    apiVersion: "bitnami.com/v1alpha1",
    kind: "SealedSecret",
    metadata,
    spec: { encryptedData, template: { metadata, type: "Opaque" } }
  }
}

function withBoundMetadata(sealed: SealedSecret, bound: Meta): object {
  const metadata: Record<string, unknown> = { ...sealed.metadata }
  if (bound.labels) metadata.labels = { ...bound.labels, ...sealed.metadata.labels }
  if (bound.annotations) metadata.annotations = { ...bound.annotations, ...sealed.metadata.annotations }
  return { ...sealed, metadata }
}

/** Seals the source's values at each render, so the ciphertext differs each time. */
export function backend<Name extends string = string, Key extends string = string>(
  options: SealedSecretsBackendOptions = {}
): SecretBackend<Name, Key, true> {
  const { scope = "strict", certPath } = checked("SealedSecrets.backend", options, BACKEND)
  return {
    _tag: "SealedSecrets",
    requiresSource: true,
    emit: (secret) =>
      make(() => {
        const cannotSeal = usesPlaceholderSecrets() && !certPath && !env("KUBESEAL_CERT")
        const sealed = cannotSeal ? succeed(placeholder(secret, scope)) : seal(secret, scope, certPath)
        return map(sealed, (result) => withBoundMetadata(result, secret))
      })
  }
}
