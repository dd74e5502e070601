// Where the plaintext of a secret comes from. A source runs only when something needs its values.

import { runCommand } from "konfig:host"
import { callSite } from "../core/internal/call-site.ts"
import { hostCall } from "../core/internal/host.ts"
import { checked, type Known, type OptionsOf } from "../core/internal/options.ts"
import { redacted } from "../effect/Config.ts"
import { type Effect, fail, flatMap, map, mapError, succeed } from "../effect/Effect.ts"
import { type Redacted, value } from "../effect/Redacted.ts"
import type { RenderServices } from "../core/context.ts"
import { guard } from "../runtime/guard.ts"
import { SecretSourceError } from "./errors.ts"
import { externalSource, resolveEach } from "./internal/resolve.ts"

export type SecretValues<Key extends string = string> = { readonly [Name in Key]: Redacted<string> }

export interface SecretSource<Key extends string = string, R = RenderServices> {
  readonly _tag: "SecretSource"
  readonly keys: readonly Key[]
  readonly resolve: Effect<SecretValues<Key>, SecretSourceError, R>
}

export interface Command {
  readonly cmd: string
  readonly args?: readonly string[] | undefined
}

function commandOutput(key: string, { cmd, args = [] }: Command): Effect<string, SecretSourceError> {
  const failure = (cause: unknown): SecretSourceError => new SecretSourceError({ source: "fromCommand", key, cause })
  return flatMap(hostCall(() => runCommand(cmd, args), failure), (output) => {
    const plaintext = output.trim()
    return plaintext === "" ? fail(failure("secret command produced empty output")) : succeed(plaintext)
  })
}

function variable(key: string, name: string): Effect<string, SecretSourceError> {
  const message = `the variable ${name} is unset or empty`
  return mapError(
    map(redacted(name), value),
    (cause) => new SecretSourceError({ source: "fromConfig", key, cause, message })
  )
}

const LITERAL: OptionsOf<typeof SecretSource.literal> = { data: true }
const FROM_CONFIG: OptionsOf<typeof SecretSource.fromConfig> = { keys: true, envName: true }
const FROM_COMMAND: OptionsOf<typeof SecretSource.fromCommand> = { keys: true, run: true }
const COMMAND: Known<Command> = { cmd: true, args: true }

export const SecretSource: {
  /** Values that are written in the project, so not for real secrets. */
  literal<Data extends Readonly<Record<keyof Data, string>>>(
    options: { readonly data: Data }
  ): SecretSource<keyof Data & string, never>
  /** Each value is an environment variable: `envName(key)`, by default the key itself. */
  fromConfig<Key extends string>(options: {
    readonly keys: readonly Key[]
    readonly envName?: ((key: Key) => string) | undefined
  }): SecretSource<NoInfer<Key>, never>
  /** Each value is the trimmed output of a command, run with no shell. The controller refuses this source. */
  fromCommand<Key extends string>(
    options: { readonly keys: readonly Key[]; readonly run: (key: Key) => Command }
  ): SecretSource<NoInfer<Key>, never>
} = guard<typeof SecretSource>("SecretSource", {
  literal(options) {
    const { data } = checked("SecretSource.literal", options, LITERAL)
    const keys = Object.keys(data) as (keyof typeof data & string)[]
    return { _tag: "SecretSource", keys, resolve: resolveEach(keys, (key) => succeed(data[key])) }
  },
  fromConfig(options) {
    const { keys, envName } = checked("SecretSource.fromConfig", options, FROM_CONFIG)
    return externalSource(keys, resolveEach(keys, (key) => variable(key, envName ? envName(key) : key)))
  },
  fromCommand(options) {
    const builder = "SecretSource.fromCommand"
    const { keys, run } = checked(builder, options, FROM_COMMAND)
    const site = callSite()
    const commandFor = (key: Parameters<typeof run>[0]): Command => checked(builder, run(key), COMMAND, site)
    return externalSource(keys, resolveEach(keys, (key) => commandOutput(key, commandFor(key))))
  }
})
