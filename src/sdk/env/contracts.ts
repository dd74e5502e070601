// A contract is an Effect `Config` that reads its variables, with fields that say how a pod gets them.

import { RenderError } from "../core/errors.ts"
import { checked, type OptionsOf } from "../core/internal/options.ts"
import { all, type Config, type ConfigError, map, redacted, string, succeed } from "../effect/Config.ts"
import type { Key as ServiceKey } from "../effect/Context.ts"
import { type Effect, suspend } from "../effect/Effect.ts"
import { effect, type Layer } from "../effect/Layer.ts"
import type { Redacted } from "../effect/Redacted.ts"
import { guard } from "../runtime/guard.ts"
import { EnvNameCollision } from "./errors.ts"
import type { SecretValues } from "./sources.ts"

export interface EnvClaim {
  readonly envName: string
  readonly label: string
}

interface Claims {
  readonly envClaims: readonly EnvClaim[]
}

export interface SecretEntry<Name extends string = string, Key extends string = string, Ns extends string = string>
  extends Config<SecretValues<Key>>, Claims
{
  readonly _kind: "Secret"
  readonly name: Name
  readonly namespace: Ns
  /** The variable of each key. */
  readonly env: Readonly<Record<Key, string>>
  readonly keys: readonly Key[]
  readonly fields: Readonly<Record<Key, Config<Redacted<string>>>>
}

export interface LiteralEntry<Value = unknown, Read = Value> extends Config<Read>, Claims {
  readonly _kind: "Literal"
  readonly envName: string
  readonly value: Value
  readonly serialized: string
  serialize(value: Value): string
}

export interface DownwardEntry extends Config<string>, Claims {
  readonly _kind: "Downward"
  readonly envName: string
  readonly fieldPath: string
}

export interface Environment<Of extends Members = Members> extends Config<EnvironmentShape<Of>>, Claims {
  readonly _kind: "Environment"
  readonly members: Of
}

export interface EnvMember extends Config<unknown>, Claims {
  readonly _kind: "Secret" | "Literal" | "Downward" | "Environment"
}

export type Members = Readonly<Record<string, EnvMember>>

/** What reading these members gives. */
export type EnvironmentShape<Of extends Members> = {
  readonly [Name in keyof Of]: Of[Name] extends Config<infer A> ? A : never
}

interface SecretOptions<Name extends string, Key extends string, Ns extends string> {
  readonly name: Name
  readonly namespace: Ns
  /** Maps each key of the Secret to the variable that holds it. */
  readonly env: Readonly<Record<Key, string>>
}

const SECRET: OptionsOf<typeof defineSecret> = { name: true, namespace: true, env: true }

export function defineSecret<Name extends string, Key extends string, Ns extends string>(
  options: SecretOptions<Name, Key, Ns>
): SecretEntry<Name, Key, Ns> {
  const { name, namespace, env } = checked("Secret.define", options, SECRET)
  const keys = Object.keys(env) as Key[]
  const fields = Object.fromEntries(keys.map((key) => [key, redacted(env[key])]))
  const envClaims = keys.map((key) => ({ envName: env[key], label: `Secret(${name}).${key}` }))
  return Object.assign(all(fields), { _kind: "Secret", name, namespace, env, keys, fields, envClaims }) as never
}

export const Secret: { readonly define: typeof defineSecret } = guard("Secret", { define: defineSecret })

interface LiteralOptions<Value, Read> {
  readonly envName: string
  readonly value: Value
  /** How the process reads the variable. Without it, reading gives `value`. */
  readonly schema?: Config<Read> | undefined
  /** By default `String`, which will not do for an object or an array. */
  readonly serialize?: ((value: Value) => string) | undefined
}

const LITERAL: OptionsOf<typeof defineLiteral> = { envName: true, value: true, schema: true, serialize: true }

function defineLiteral(options: LiteralOptions<unknown, unknown>): LiteralEntry {
  const { envName, value, schema, serialize = String } = checked("Literal.define", options, LITERAL)
  if (options.serialize === undefined && typeof value === "object" && value !== null) {
    throw new RenderError({
      message: `The value of ${envName} is an object or an array, so Literal.define needs a serialize function.`
    })
  }
  // Literals may share a schema, so the fields go on a Config of their own.
  const config = schema === undefined ? succeed(value) : map(schema, (read) => read)
  const envClaims = [{ envName, label: `Literal(${envName})` }]
  return Object.assign(config, {
    _kind: "Literal" as const,
    envName,
    value,
    serialize,
    serialized: serialize(value),
    envClaims
  })
}

export const Literal: {
  /** A variable whose value is written into the manifest. `Environment.bind` can override it. */
  define<Value, Read = Value>(options: LiteralOptions<Value, Read>): LiteralEntry<Value, NoInfer<Read>>
} = guard("Literal", { define: defineLiteral as never })

const DOWNWARD: OptionsOf<typeof Downward.define> = { envName: true, fieldPath: true }

export const Downward: {
  /** A variable that Kubernetes fills from a field of the pod, such as `metadata.name`. */
  define(options: { readonly envName: string; readonly fieldPath: string }): DownwardEntry
} = guard<typeof Downward>("Downward", {
  define(options) {
    const { envName, fieldPath } = checked("Downward.define", options, DOWNWARD)
    return Object.assign(string(envName), {
      _kind: "Downward" as const,
      envName,
      fieldPath,
      envClaims: [{ envName, label: `Downward(${envName})` }]
    })
  }
})

function refuseCollisions(claims: readonly EnvClaim[]): void {
  if (new Set(claims.map((claim) => claim.envName)).size === claims.length) return
  for (const { envName } of claims) {
    const rivals = claims.filter((claim) => claim.envName === envName)
    if (rivals.length > 1) throw new EnvNameCollision({ envName, claims: rivals.map((claim) => claim.label) })
  }
}

/** Throws `EnvNameCollision` if two members, at any depth, claim one variable. */
export function defineEnvironment<Of extends Members>(members: Of): Environment<Of> {
  const envClaims = Object.values(members).flatMap((member) => member.envClaims)
  refuseCollisions(envClaims)
  return Object.assign(all(members as Members), { _kind: "Environment", members, envClaims }) as never
}

export const Environment: { readonly define: typeof defineEnvironment } = guard("Environment", {
  define: defineEnvironment
})

/** Reads the contract from the environment. */
export function runtime<A>(env: Config<A>): Effect<A, ConfigError> {
  return suspend(() => env)
}

const LAYER: OptionsOf<typeof environmentLayer> = { tag: true, env: true }

/** Reads the contract once, and provides the result under `tag`. */
export function environmentLayer<Id, A>(
  options: { readonly tag: ServiceKey<Id, A>; readonly env: Config<NoInfer<A>> }
): Layer<Id, ConfigError> {
  checked("environmentLayer", options, LAYER)
  return effect(options.tag, runtime(options.env))
}
