import { readDocument, serializeYaml } from "konfig:host"
import { RenderError } from "../core/errors.ts"
import { parseDocument } from "../core/internal/host.ts"
import { checked, type Known, reportOption } from "../core/internal/options.ts"
import { make } from "../core/Manifest.ts"
import { flatMap, gen, mapError, try as attempt } from "../effect/Effect.ts"
import { SecretSourceError } from "../env/errors.ts"
import { externalSource, labelOf, resolveEach, resolvePlaintext } from "../env/internal/resolve.ts"
import type { SecretSource } from "../env/sources.ts"
import type { SecretBackend } from "../k8s/backend.ts"
import { meta } from "../k8s/internal/resource.ts"
import { checkSopsSecret } from "./check.ts"
import {
  encrypt,
  RECIPIENT_OPTIONS,
  recipientArguments,
  ruleNames,
  sopsDecrypt,
  type SopsRecipients
} from "./program.ts"
import { restamp } from "./restamp.ts"

/** Emits a SopsSecret that is committed, already encrypted. It needs neither sops nor a key. */
export function passthrough<Name extends string = string, Key extends string = string>(
  options: { readonly file: string }
): SecretBackend<Name, Key, false> {
  const { file } = checked("Sops.passthrough", options, { file: true })
  return {
    _tag: "Sops.passthrough",
    requiresSource: false,
    emit: (secret) =>
      make(() =>
        gen(function*() {
          const label = labelOf("Sops.passthrough", secret)
          const text = yield* attempt({
            try: () => readDocument(file),
            catch: (cause) => new RenderError({ message: `${label}: could not read ${file}`, cause })
          })
          return yield* restamp(label, file, yield* checkSopsSecret(label, text), secret)
        })
      )
  }
}

export interface SopsBackendOptions {
  /** With none at all, sops takes them from `.sops.yaml`. */
  readonly recipients: SopsRecipients
  /** The type of the Secret. By default `Opaque`. */
  readonly type?: string | undefined
  /**
   * The file name by which a rule of `.sops.yaml` is chosen, from that file's folder. By default
   * `<env>/[<cluster>/]<namespace>/SopsSecret-<name>.yaml`.
   */
  readonly path?: string | undefined
}

const BACKEND_OPTIONS: Known<SopsBackendOptions> = { recipients: RECIPIENT_OPTIONS, type: true, path: true }

/** Encrypts the source's values with sops at each render, so the ciphertext differs each time. */
export function backend<Name extends string = string, Key extends string = string>(
  options: SopsBackendOptions
): SecretBackend<Name, Key, true> {
  const { recipients, type = "Opaque", path } = checked("Sops.backend", options, BACKEND_OPTIONS)
  if (path !== undefined && Object.values(recipients ?? {}).some((list) => list?.length)) {
    reportOption("Sops.backend", "path", "is ignored, since recipients are given")
  }
  return {
    _tag: "Sops",
    requiresSource: true,
    emit: (secret) =>
      make(({ env, cluster }) =>
        gen(function*() {
          const label = labelOf("Sops", secret)
          const stringData = yield* resolvePlaintext("Sops", secret)
          const flags = yield* recipientArguments(recipients)
          const usualName = [env, cluster, secret.namespace, `SopsSecret-${secret.name}.yaml`].filter(Boolean).join("/")
          const plaintextYaml = serializeYaml({
            apiVersion: "isindir.github.com/v1alpha3",
            kind: "SopsSecret",
            metadata: meta(secret),
            spec: { secretTemplates: [{ name: secret.name, type, stringData }] }
          })
          const output = yield* mapError(
            encrypt(plaintextYaml, flags, true, ruleNames(path, usualName)),
            (cause) => new RenderError({ message: `${label}: sops --encrypt failed`, cause })
          )
          return yield* checkSopsSecret(label, output)
        })
      )
  }
}

export interface SopsSourceOptions<Key extends string = string> {
  readonly file: string
  readonly keys: readonly Key[]
  /** Finds a key's value in the decrypted document. By default it is the member of that name. */
  readonly extract?: ((key: Key, document: unknown) => unknown) | undefined
}

const SOURCE_OPTIONS: Known<SopsSourceOptions> = { file: true, keys: true, extract: true }

function ownMember(key: string, document: unknown): unknown {
  return typeof document === "object" && document !== null && Object.hasOwn(document, key)
    ? Reflect.get(document, key)
    : undefined
}

/** Takes the values from a file that sops decrypts. */
export function source<Key extends string>(
  options: SopsSourceOptions<Key>
): SecretSource<NoInfer<Key>, never> {
  const { file, keys, extract = ownMember } = checked("Sops.source", options, SOURCE_OPTIONS)
  const failure = (key: string) => (cause: unknown) => new SecretSourceError({ source: "Sops", key, cause })
  const valueIn = (document: unknown) => (key: Key) =>
    gen(function*() {
      const found = yield* attempt({ try: () => extract(key, document), catch: failure(key) })
      return typeof found === "string" ? found : yield* failure(key)(`extracted value for "${key}" is not a string`)
    })
  const decrypted = flatMap(
    mapError(sopsDecrypt({ file }), failure(file)),
    (text) => attempt({ try: () => parseDocument(text, "core"), catch: failure(file) })
  )
  return externalSource(keys, flatMap(decrypted, (document) => resolveEach(keys, valueIn(document))))
}
