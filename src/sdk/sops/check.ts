// Nothing is emitted as a SopsSecret until it has the right shape and its values are ciphertext.

import { warn } from "konfig:host"
import { boundary } from "../core/boundary.ts"
import { type BoundaryDecodeError, type ErrorBase, RenderError } from "../core/errors.ts"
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
import { ENCRYPT_AGAIN, isCiphertext, selectorOf } from "./ciphertext.ts"
import { parseInOrder } from "./order.ts"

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

interface Leaf {
  /** The keys that lead to the value. sops does not count the positions in lists. */
  readonly path: readonly string[]
  readonly value: unknown
}

function leavesOf(value: unknown, path: readonly string[]): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, path))
  if (typeof value !== "object" || value === null) return [{ path, value }]
  return Object.entries(value).flatMap(([key, member]) => leavesOf(member, [...path, key]))
}

function isSecretValue({ path }: Leaf): boolean {
  return path.length === 4 && path[1] === "secretTemplates" && (path[2] === "stringData" || path[2] === "data")
}

/** sops turns a comment between two templates into an item of their list. Its MAC does not cover comments. */
function withoutComments(document: unknown): unknown {
  const spec = (document as { spec?: { secretTemplates?: unknown } } | null)?.spec
  const isComment = (item: unknown): boolean => isCiphertext(item) && item.endsWith(",type:comment]")
  if (Array.isArray(spec?.secretTemplates)) spec.secretTemplates = spec.secretTemplates.filter((it) => !isComment(it))
  return document
}

/** The whole document, with the members that the shape does not name. */
export function checkSopsSecret(label: string, text: string): Effect<SopsSecret, RenderError | BoundaryDecodeError> {
  const refusal = (reason: string) => (cause: unknown) => new RenderError({ message: `${label}: ${reason}`, cause })
  return gen(function*() {
    const secret = (yield* attempt({
      try: () => withoutComments(parseInOrder(text)),
      catch: refusal("output was not valid YAML")
    })) as SopsSecret
    // This comes first, since the check of the shape would take an encrypted kind for a wrong one.
    const identity = [secret?.apiVersion, secret?.kind, secret?.metadata?.name, secret?.metadata?.namespace]
    if (identity.some(isCiphertext)) {
      const reason = `the file's kind or metadata is ciphertext, which no cluster accepts. ${ENCRYPT_AGAIN}`
      return yield* new RenderError({ message: `${label}: ${reason}` })
    }
    yield* checkShape(secret)
    const { sops, ...document } = secret
    const selector = selectorOf(sops)
    if (typeof selector === "string") return yield* new RenderError({ message: `${label}: ${selector}` })

    // sops encrypts neither an empty string nor a null.
    const leaves = leavesOf(document, []).filter(({ value }) => value !== "" && value !== null)
    const values = leaves.filter(isSecretValue)
    const exposed = [...values, ...leaves].find(({ path, value }) => !isCiphertext(value) && selector.covers(path))
    if (exposed !== undefined) {
      const key = isSecretValue(exposed) ? exposed.path[3]! : exposed.path.join(".")
      const refuse = refusal(`refusing to emit — value for "${key}" is not sops-encrypted (missing ENC[ marker)`)
      return yield* refuse(new SopsUnencryptedValueError({ label, key }))
    }
    if (values.length > 0 && !values.some(({ value }) => isCiphertext(value))) {
      warn(`${label}: every value is in plaintext, as sops.${selector.name} selects none of the keys`)
    }
    return secret
  })
}
