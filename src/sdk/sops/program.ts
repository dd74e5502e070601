// Running sops.

import { sopsDecrypt as decrypt, sopsEncrypt } from "konfig:host"
import { boundary } from "../core/boundary.ts"
import { type BoundaryDecodeError, type ErrorBase, processDetail } from "../core/errors.ts"
import { hostCall } from "../core/internal/host.ts"
import { TaggedError } from "../effect/Data.ts"
import { type Effect, flatMap, map } from "../effect/Effect.ts"
import { Array as List, isPattern, optional, String as Text, Struct } from "../effect/Schema.ts"

const InvocationBase: ErrorBase<"SopsInvocationError"> = TaggedError("SopsInvocationError")
export class SopsInvocationError
  extends InvocationBase<{ readonly op: "decrypt" | "encrypt"; readonly cause: unknown }>
{
  override get message(): string {
    return `sops ${this.op} failed${processDetail(this.cause)}`
  }
}

export type SopsRecipients = {
  readonly [Kind in "age" | "kms" | "gcpKms" | "azureKv" | "pgp"]?: readonly string[] | undefined
}

/** In the order of the command line. Entries become arguments, so each must match in full. */
const recipientKinds = (): readonly (readonly [keyof SopsRecipients, string, RegExp])[] => [
  ["age", "--age", /^age1[a-z0-9]{58}$/],
  ["kms", "--kms", /^arn:aws:kms:[a-z0-9-]+:\d+:(key\/[0-9a-fA-F-]+|alias\/[\w/-]+)$/],
  [
    "gcpKms",
    "--gcp-kms",
    /^projects\/[a-zA-Z0-9-]+\/locations\/[a-zA-Z0-9-]+\/keyRings\/[\w-]+\/cryptoKeys\/[\w-]+(\/cryptoKeyVersions\/\d+)?$/
  ],
  ["azureKv", "--azure-kv", /^https:\/\/[a-zA-Z0-9-]+\.vault\.azure\.net\/keys\/[a-zA-Z0-9-]+\/[a-zA-Z0-9]+$/],
  ["pgp", "--pgp", /^[0-9a-fA-F]{8,40}$/]
]

/** Each flag, followed by its value. */
export function recipientArguments(recipients: SopsRecipients): Effect<string[], BoundaryDecodeError> {
  const kinds = recipientKinds()
  const schema = Struct(
    Object.fromEntries(kinds.map(([kind, , pattern]) => [kind, optional(List(Text.check(isPattern(pattern))))]))
  )
  return map(
    boundary({ schema, label: "SopsRecipients" })(recipients),
    () => kinds.flatMap(([kind, flag]) => (recipients[kind]?.length ? [flag, recipients[kind].join(",")] : []))
  )
}

export function encrypt(
  plaintextYaml: string,
  recipients: readonly string[],
  secretDataOnly: boolean
): Effect<string, SopsInvocationError> {
  return hostCall(
    () => sopsEncrypt(plaintextYaml, recipients, secretDataOnly),
    (cause) => new SopsInvocationError({ op: "encrypt", cause })
  )
}

/** The output of `sops --decrypt <file>`. */
export function sopsDecrypt({ file }: { readonly file: string }): Effect<string, SopsInvocationError> {
  return hostCall(() => decrypt(file), (cause) => new SopsInvocationError({ op: "decrypt", cause }))
}

/** The output of `sops --encrypt`, unchecked. */
export function sopsEncryptStdin(options: {
  readonly plaintextYaml: string
  readonly recipients: SopsRecipients
}): Effect<string, BoundaryDecodeError | SopsInvocationError> {
  return flatMap(
    recipientArguments(options.recipients),
    (recipients) => encrypt(options.plaintextYaml, recipients, false)
  )
}
