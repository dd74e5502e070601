// Binding a whole contract: a container's variables, and the manifests of its secrets.

import { warn } from "konfig:host"
import type { RenderServices } from "../core/context.ts"
import { RenderError } from "../core/errors.ts"
import type { Need } from "../core/internal/graph-types.ts"
import { checked, type OptionsOf } from "../core/internal/options.ts"
import type { Manifest } from "../core/Manifest.ts"
import { empty, type Layer, mergeAll } from "../effect/Layer.ts"
import type * as Contracts from "../env/contracts.ts"
import {
  defineEnvironment,
  type DownwardEntry,
  type LiteralEntry,
  type Members,
  runtime,
  type SecretEntry
} from "../env/contracts.ts"
import { guard } from "../runtime/guard.ts"
import type { EnvVar } from "./K8s.ts"
import { BINDING, bindSecret, type BoundSecret, checkBinding, type SecretBinding } from "./secret.ts"

export type Environment<Of extends Members = Members> = Contracts.Environment<Of>

interface Group<Of> {
  readonly members: Of
}

interface SecretLike<Name, Key> {
  readonly name: Name
  readonly keys: readonly Key[]
}

type OfKind<Of, Kind> = {
  [Name in keyof Of]: Of[Name] extends { readonly _kind: Kind | "Environment" } ? Name : never
}[keyof Of]

/** Keyed by member, and nested as the contract is. Every secret needs a backend or a source. */
export type SecretBindings<Of> = {
  readonly [Member in OfKind<Of, "Secret">]?:
    | (Of[Member] extends SecretLike<infer Name extends string, infer Key extends string> ? SecretBinding<Name, Key>
      : Of[Member] extends Group<infer Inner> ? SecretBindings<Inner>
      : never)
    | undefined
}

/** Keyed by member, and nested as the contract is. */
export type LiteralOverrides<Of> = {
  readonly [Member in OfKind<Of, "Literal">]?:
    | (Of[Member] extends Group<infer Inner> ? LiteralOverrides<Inner>
      : Of[Member] extends { readonly value: infer Value } ? Value
      : never)
    | undefined
}

type BoundMembers<Of> = {
  readonly [Member in keyof Of]: Of[Member] extends SecretLike<infer Name extends string, infer Key extends string>
    ? BoundSecret<Name, Key>
    : Of[Member] extends Group<infer Inner> ? BoundMembers<Inner>
    : Of[Member] extends { readonly value: infer Value }
      ? { readonly envName: string; readonly value: Value; readonly envVar: EnvVar }
    : { readonly envName: string; readonly fieldPath: string; readonly envVar: EnvVar }
}

type SecretNames<Of> = {
  [Member in keyof Of]: Of[Member] extends SecretLike<infer Name extends string, unknown> ? Need<"SecretValues", Name>
    : Of[Member] extends Group<infer Inner> ? SecretNames<Inner>
    : never
}[keyof Of]

export interface BoundEnvironment<Of = Members> {
  readonly envVars: EnvVar[]
  readonly manifests: Manifest[]
  readonly members: BoundMembers<Of>
  /** Provides `Dep.SecretValues` of each secret that was given a source. */
  readonly valuesLayer: Layer<SecretNames<Of>, RenderError, RenderServices>
}

type AnyMember = SecretEntry | LiteralEntry | DownwardEntry | Environment
type Options = Readonly<Record<string, unknown>> | undefined

interface Walk {
  readonly namespace: string | undefined
  readonly envVars: EnvVar[]
  readonly manifests: Manifest[]
  readonly layers: NonNullable<BoundSecret["layer"]>[]
}

const BUILDER = "Environment.bind"
const BIND: OptionsOf<typeof Environment.bind> = { env: true, secrets: true, literals: true, namespace: true }

function optionFor(options: Options, member: string): unknown {
  return options && Object.hasOwn(options, member) ? options[member] : undefined
}

function warnOfStrays(options: Options, members: Members, kind: "Secret" | "Literal", path: string): void {
  for (const name in options) {
    const found = members[name]?._kind
    if (found === kind || found === "Environment") continue
    const what = kind.toLowerCase()
    warn(`Environment.bind: ${what}s.${path}${name} is ignored, as the contract has no ${what} of that name`)
  }
}

function bindSecretMember(
  walk: Walk,
  secret: SecretEntry,
  binding: SecretBinding | undefined,
  path: string
): BoundSecret {
  checked(BUILDER, { [`secrets.${path}`]: binding }, { [`secrets.${path}`]: BINDING })
  if (!binding?.backend && !binding?.source) {
    throw new RenderError({
      message: `Environment.bind: the member "${path}" (Secret "${secret.name}") has neither a backend nor a source. `
        + `Give it one in secrets.${path}.`
    })
  }
  checkBinding(BUILDER, `secrets.${path}.`, binding)
  const bound = bindSecret(secret, binding, walk.namespace)
  walk.envVars.push(...bound.envVars)
  if (bound.manifest !== undefined) walk.manifests.push(bound.manifest)
  if (bound.layer !== undefined) walk.layers.push(bound.layer)
  return bound
}

function bindLiteral(walk: Walk, literal: LiteralEntry, override: unknown): object {
  const { envName } = literal
  const envVar = { name: envName, value: override === undefined ? literal.serialized : literal.serialize(override) }
  walk.envVars.push(envVar)
  return { envName, value: override === undefined ? literal.value : override, envVar }
}

function bindDownward(walk: Walk, { envName, fieldPath }: DownwardEntry): object {
  const envVar = { name: envName, valueFrom: { fieldRef: { fieldPath } } }
  walk.envVars.push(envVar)
  return { envName, fieldPath, envVar }
}

function bindMembers(walk: Walk, members: Members, secrets: Options, literals: Options, path: string): object {
  if (secrets) warnOfStrays(secrets, members, "Secret", path)
  if (literals) warnOfStrays(literals, members, "Literal", path)
  const bound: Record<string, object> = {}
  for (const name in members) {
    const member = members[name] as AnyMember
    switch (member._kind) {
      case "Literal":
        bound[name] = bindLiteral(walk, member, optionFor(literals, name))
        break
      case "Downward":
        bound[name] = bindDownward(walk, member)
        break
      case "Secret":
        bound[name] = bindSecretMember(
          walk,
          member,
          optionFor(secrets, name) as SecretBinding | undefined,
          path + name
        )
        break
      default:
        bound[name] = bindMembers(
          walk,
          member.members,
          optionFor(secrets, name) as Options,
          optionFor(literals, name) as Options,
          `${path}${name}.`
        )
    }
  }
  return bound
}

function bind(
  options: {
    readonly env: Environment
    readonly secrets?: Options
    readonly literals?: Options
    readonly namespace?: string
  }
): object {
  checked(BUILDER, options, BIND)
  const walk: Walk = { namespace: options.namespace, envVars: [], manifests: [], layers: [] }
  const members = bindMembers(walk, options.env.members, options.secrets, options.literals, "")
  const valuesLayer = walk.layers.length === 0 ? empty : mergeAll(empty, ...walk.layers)
  return { envVars: walk.envVars, manifests: walk.manifests, members, valuesLayer }
}

export const Environment: {
  readonly define: typeof defineEnvironment
  readonly runtime: typeof runtime
  bind<Of extends Members>(options: {
    readonly env: Environment<Of>
    readonly secrets?: SecretBindings<NoInfer<Of>> | undefined
    readonly literals?: LiteralOverrides<NoInfer<Of>> | undefined
    /** Takes the place of each secret's own namespace. */
    readonly namespace?: string | undefined
  }): BoundEnvironment<Of>
} = guard("Environment", { define: defineEnvironment, runtime, bind: bind as never })
