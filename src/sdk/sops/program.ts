// Running sops.

import { hasRule, sopsDecrypt as decrypt, sopsEncrypt } from "konfig:host"
import { boundary } from "../core/boundary.ts"
import { type BoundaryDecodeError, type ErrorBase, processDetail } from "../core/errors.ts"
import { hostCall } from "../core/internal/host.ts"
import { checked, type Known } from "../core/internal/options.ts"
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

export const RECIPIENT_OPTIONS: Known<SopsRecipients> = { age: true, kms: true, gcpKms: true, azureKv: true, pgp: true }

/** In the order of the command line. Entries become arguments, so each must match in full. */
const recipientKinds = (): readonly (readonly [keyof SopsRecipients, string, RegExp])[] => [
  [
    "age",
    "--age",
    /^(age1[a-z0-9]{58}|age1[a-z0-9._+-]+1[a-z0-9]{6,}|ssh-(ed25519|rsa) [\w+/]+=*( [^,\n]*)?\r?\n?)$/
  ],
  [
    "kms",
    "--kms",
    /^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d+:(key\/(mrk-)?[0-9a-fA-F-]+|alias\/[\w/-]+)(\+arn:aws[a-z-]*:iam::\d+:role\/[\w+=.@/-]+)?$/
  ],
  [
    "gcpKms",
    "--gcp-kms",
    /^projects\/[a-zA-Z0-9-]+\/locations\/[a-zA-Z0-9-]+\/keyRings\/[\w-]+\/cryptoKeys\/[\w-]+(\/cryptoKeyVersions\/\d+)?$/
  ],
  [
    "azureKv",
    "--azure-kv",
    /^https:\/\/[a-zA-Z0-9-]+\.(vault|managedhsm)\.(azure\.net|azure\.cn|usgovcloudapi\.net)\/keys\/[a-zA-Z0-9-]+\/[a-zA-Z0-9]+$/
  ],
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

/**
 * The file names by which a rule of `.sops.yaml` is chosen, the preferred one first. sops by itself knows a pipe as
 * `/dev/stdin`. Edition 1 prefers that name, so that its secrets keep their recipients.
 */
export function ruleNames(given: string | undefined, usual: string): string[] {
  if (given !== undefined) return [given]
  return hasRule("sopsRulesByName") ? [usual, "/dev/stdin"] : ["/dev/stdin", usual]
}

export function encrypt(
  plaintextYaml: string,
  recipients: readonly string[],
  secretDataOnly: boolean,
  names: readonly string[]
): Effect<string, SopsInvocationError> {
  return hostCall(
    () => sopsEncrypt(plaintextYaml, recipients, secretDataOnly, names),
    (cause) => new SopsInvocationError({ op: "encrypt", cause })
  )
}

/** The output of `sops --decrypt <file>`. */
export function sopsDecrypt(options: { readonly file: string }): Effect<string, SopsInvocationError> {
  const { file } = checked("sopsDecrypt", options, { file: true })
  return hostCall(() => decrypt(file), (cause) => new SopsInvocationError({ op: "decrypt", cause }))
}

/** The output of `sops --encrypt`, unchecked. */
export function sopsEncryptStdin(options: {
  readonly plaintextYaml: string
  readonly recipients: SopsRecipients
  /** The file name by which a rule of `.sops.yaml` is chosen. By default `secret.yaml`. */
  readonly path?: string | undefined
}): Effect<string, BoundaryDecodeError | SopsInvocationError> {
  checked("sopsEncryptStdin", options, { plaintextYaml: true, recipients: RECIPIENT_OPTIONS, path: true })
  return flatMap(
    recipientArguments(options.recipients),
    (recipients) => encrypt(options.plaintextYaml, recipients, false, ruleNames(options.path, "secret.yaml"))
  )
}
