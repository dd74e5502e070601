// Running kubeseal, and checking what it prints.

import { env, kubeseal } from "konfig:host"
import { boundary } from "../core/boundary.ts"
import { type BoundaryDecodeError, type ErrorBase, processDetail } from "../core/errors.ts"
import { hostCall, parseDocument } from "../core/internal/host.ts"
import { checked, type OptionsOf } from "../core/internal/options.ts"
import { TaggedError } from "../effect/Data.ts"
import { type Effect, fail, gen, succeed, suspend, try as attempt } from "../effect/Effect.ts"
import { Boolean as Flag, Literal, optionalKey, Record as Mapping, String as Text, Struct } from "../effect/Schema.ts"

const CertBase: ErrorBase<"KubesealCertMissing"> = TaggedError("KubesealCertMissing")
export class KubesealCertMissing extends CertBase<{ readonly hint: string }> {
  override get message(): string {
    return "kubeseal needs a certificate: pass certPath, or set KUBESEAL_CERT"
  }
}

const InvocationBase: ErrorBase<"KubesealInvocationError"> = TaggedError("KubesealInvocationError")
export class KubesealInvocationError extends InvocationBase<{ readonly cause: unknown }> {
  override get message(): string {
    return `kubeseal invocation failed${processDetail(this.cause)}`
  }
}

const ParseBase: ErrorBase<"KubesealParseError"> = TaggedError("KubesealParseError")
export class KubesealParseError extends ParseBase<{ readonly output: string; readonly cause: unknown }> {
  override get message(): string {
    return "the output of kubeseal is not YAML"
  }
}

export type SealedSecretScope = "strict" | "namespace-wide" | "cluster-wide"

type Strings = Readonly<Record<string, string>>

interface Metadata {
  readonly name: string
  readonly namespace: string
  readonly labels?: Strings | undefined
  readonly annotations?: Strings | undefined
}

export interface SealedSecret {
  readonly apiVersion: "bitnami.com/v1alpha1"
  readonly kind: "SealedSecret"
  readonly metadata: Metadata
  readonly spec: {
    readonly encryptedData: Strings
    readonly template?: { readonly type?: string; readonly immutable?: boolean; readonly metadata?: Partial<Metadata> }
  }
}

const strings = optionalKey(Mapping(Text, Text))
const decode = boundary({
  label: "SealedSecret",
  schema: Struct({
    apiVersion: Literal("bitnami.com/v1alpha1"),
    kind: Literal("SealedSecret"),
    metadata: Struct({ name: Text, namespace: Text, labels: strings, annotations: strings }),
    spec: Struct({
      encryptedData: Mapping(Text, Text),
      template: optionalKey(Struct({
        type: optionalKey(Text),
        immutable: optionalKey(Flag),
        metadata: optionalKey(
          Struct({ name: optionalKey(Text), namespace: optionalKey(Text), labels: strings, annotations: strings })
        )
      }))
    })
  })
})

const RESOLVE: OptionsOf<typeof resolveCertPath> = { certPath: true }
const RUN: OptionsOf<typeof runKubeseal> = { plainSecretYaml: true, certPath: true, scope: true }

/** `certPath`, else the variable `KUBESEAL_CERT`. */
export function resolveCertPath(
  options: { readonly certPath?: string | undefined } = {}
): Effect<string, KubesealCertMissing> {
  checked("resolveCertPath", options, RESOLVE)
  return suspend(() => {
    const path = options.certPath || env("KUBESEAL_CERT")
    return path
      ? succeed(path)
      : fail(new KubesealCertMissing({ hint: "`kubeseal --fetch-cert` prints the certificate of a cluster" }))
  })
}

function parseError(output: string, cause: unknown): KubesealParseError {
  // The output may echo the plaintext, and errors print their enumerable fields.
  return Object.defineProperty(new KubesealParseError({ output, cause }), "output", { enumerable: false })
}

export function runKubeseal(options: {
  readonly plainSecretYaml: string
  readonly certPath: string
  readonly scope: SealedSecretScope
}): Effect<SealedSecret, KubesealInvocationError | KubesealParseError | BoundaryDecodeError> {
  checked("runKubeseal", options, RUN)
  return gen(function*() {
    const output = yield* hostCall(
      () => kubeseal(options.plainSecretYaml, options.certPath, options.scope),
      (cause) => new KubesealInvocationError({ cause })
    )
    return yield* decode(
      yield* attempt({ try: () => parseDocument(output, "kubectl"), catch: (cause) => parseError(output, cause) })
    )
  })
}
