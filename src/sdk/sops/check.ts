// Nothing is emitted as a SopsSecret until it has the right shape and its values are ciphertext.

import { warn } from "konfig:host"
import { boundary } from "../core/boundary.ts"
import { type BoundaryDecodeError, type ErrorBase, RenderError } from "../core/errors.ts"
import { parseDocument } from "../core/internal/host.ts"
import { TaggedError } from "../effect/Data.ts"
import { type Effect, gen, try as attempt } from "../effect/Effect.ts"
import {
  Array as List,
  Boolean as Flag,
  Literal,
  optionalKey,
  Record as Mapping,
  String as Text,
  Struct
} from "../effect/Schema.ts"

type Strings = Readonly<Record<string, string>>

export interface SopsSecretTemplate {
  readonly name: string
  readonly type?: string
  readonly labels?: Strings
  readonly annotations?: Strings
  readonly stringData?: Strings
  readonly data?: Strings
}

export interface SopsSecret {
  readonly apiVersion: "isindir.github.com/v1alpha3"
  readonly kind: "SopsSecret"
  readonly metadata: {
    readonly name: string
    readonly namespace: string
    readonly labels?: Strings
    readonly annotations?: Strings
  }
  readonly spec: { readonly suspend?: boolean; readonly secretTemplates: readonly SopsSecretTemplate[] }
  readonly sops: {
    readonly encrypted_regex?: string
    readonly mac_only_encrypted?: boolean
    readonly [member: string]: unknown
  }
}

const UnencryptedBase: ErrorBase<"SopsUnencryptedValueError"> = TaggedError("SopsUnencryptedValueError")
class SopsUnencryptedValueError extends UnencryptedBase<{ readonly label: string; readonly key: string }> {}

const strings = optionalKey(Mapping(Text, Text))
const template = Struct({
  name: Text,
  type: optionalKey(Text),
  labels: strings,
  annotations: strings,
  stringData: strings,
  data: strings
})
const checkShape = boundary({
  label: "SopsSecret",
  schema: Struct({
    apiVersion: Literal("isindir.github.com/v1alpha3"),
    kind: Literal("SopsSecret"),
    metadata: Struct({ name: Text, namespace: Text, labels: strings, annotations: strings }),
    spec: Struct({ suspend: optionalKey(Flag), secretTemplates: List(template) }),
    sops: Struct({ encrypted_regex: optionalKey(Text), mac_only_encrypted: optionalKey(Flag) })
  })
})

function valuesOf(
  secret: SopsSecret
): { readonly map: string; readonly key: string; readonly isCiphertext: boolean }[] {
  return secret.spec.secretTemplates.flatMap((entry) =>
    (["stringData", "data"] as const).flatMap((map) =>
      Object.entries(entry[map] ?? {}).map(([key, text]) => ({ map, key, isCiphertext: text.startsWith("ENC[") }))
    )
  )
}

/** The whole document, with the members that the shape does not name. */
export function checkSopsSecret(label: string, text: string): Effect<SopsSecret, RenderError | BoundaryDecodeError> {
  const refusal = (reason: string) => (cause: unknown) => new RenderError({ message: `${label}: ${reason}`, cause })
  return gen(function*() {
    const secret =
      (yield* attempt({
        try: () => parseDocument(text, "core"),
        catch: refusal("output was not valid YAML")
      })) as SopsSecret
    yield* checkShape(secret)
    const encrypted = yield* attempt({
      try: () => new RegExp(secret.sops.encrypted_regex ?? ""),
      catch: refusal("sops.encrypted_regex is not a valid regex")
    })
    const values = valuesOf(secret)
    for (const { map, key, isCiphertext } of values) {
      if (isCiphertext || !["spec", "secretTemplates", map, key].some((name) => encrypted.test(name))) continue
      const refuse = refusal(`refusing to emit — value for "${key}" is not sops-encrypted (missing ENC[ marker)`)
      return yield* refuse(new SopsUnencryptedValueError({ label, key }))
    }
    if (values.length > 0 && !values.some((entry) => entry.isCiphertext)) {
      warn(`${label}: every value is in plaintext, as sops.encrypted_regex matches none of the keys`)
    }
    return secret
  })
}
