// Settings, read from the environment unless another ConfigProvider is installed. An empty value counts as unset.

import { unsupported } from "../runtime/guard.ts"
import type { URL } from "../runtime/url.ts"
import { ConfigProvider } from "./ConfigProvider.ts"
import { TaggedError, type YieldableError } from "./Data.ts"
import {
  type AnyEffect,
  defer,
  type Effect,
  fail,
  makeEffectPrototype,
  succeed as succeedEffect
} from "./internal/core.ts"
import { Duration, parseDuration } from "./internal/duration.ts"
import { dual, setOwn } from "./internal/function.ts"
import { findService } from "./internal/key.ts"
import { isBetween } from "./internal/schema/checks.ts"
import { ArraySchema } from "./internal/schema/collections.ts"
import { type SchemaError, toError } from "./internal/schema/decode.ts"
import {
  apply,
  type Codec,
  Invalid,
  invalid,
  makeSchema,
  type Node,
  nodeOf,
  type Run,
  type Top
} from "./internal/schema/node.ts"
import * as scalars from "./internal/schema/scalars.ts"
import type { Services } from "./internal/services.ts"
import { none, type Option, some } from "./Option.ts"
import { make as redact, type Redacted } from "./Redacted.ts"

/** A missing or malformed value. The message holds its name. */
export interface ConfigError extends YieldableError {
  readonly _tag: "ConfigError"
  readonly cause: SchemaError
}

export interface Config<out A> extends Effect<A, ConfigError> {
  /** Reads from `provider` instead of the one in force. */
  parse(provider: ConfigProvider): Effect<A, ConfigError>
}

export type Success<T> = T extends Config<infer A> ? A : never

class ConfigFailure extends TaggedError("ConfigError")<{ message: string; cause: SchemaError }> {}

function toConfigError(reason: Invalid): ConfigError {
  return new ConfigFailure({ message: `SchemaError(${reason.toString()})`, cause: toError(reason) })
}

/** One reading of a Config. A default applies only where `found`, the number of values that were set, did not go up. */
interface Reading {
  readonly provider: ConfigProvider
  found: number
}

/** Gives the value, or an `Invalid`. */
type Read = (reading: Reading, prefix: readonly string[]) => unknown

class Setting {
  readonly #read: Read

  constructor(read: Read) {
    this.#read = read
  }

  static read(config: Config<unknown>, reading: Reading, prefix: readonly string[]): unknown {
    if (!(config instanceof Setting)) throw new TypeError(`Expected a Config, got a value of type ${typeof config}`)
    return config.#read(reading, prefix)
  }

  parse(provider: ConfigProvider): AnyEffect {
    return defer((): AnyEffect => {
      const value = this.#read({ provider, found: 0 }, [])
      return value instanceof Invalid ? fail(toConfigError(value)) : succeedEffect(value)
    })
  }

  _effect(services: Services): AnyEffect {
    return this.parse(findService(ConfigProvider, services) as ConfigProvider)
  }
}
makeEffectPrototype(Setting.prototype)

const { read } = Setting

function make<A>(reader: Read): Config<A> {
  return new Setting(reader) as never
}

export function isConfig(value: unknown): value is Config<unknown> {
  return value instanceof Setting
}

const FROM_TEXT: Run = { mode: "decode", fromText: true }

function isCompound(node: Node): boolean {
  return node.shape === "compound" || (node.members?.some(isCompound) ?? false)
}

/** For a schema of one value, or a `Config.Array` of such. */
export function schema<S extends Top>(codec: S, name?: string | readonly string[]): Config<S["Type"]> {
  const node = nodeOf(codec)
  if (isCompound(node)) throw unsupported("Config.schema with a schema that is neither a scalar nor a Config.Array")
  return make((reading, prefix) => {
    const path = prefix.concat(name ?? [])
    const loaded = reading.provider._load(path)
    const input = typeof loaded === "string" || node.shape === "list" ? loaded : undefined
    if (input !== undefined) reading.found++
    const value = apply(node, input, FROM_TEXT)
    return value instanceof Invalid ? path.reduceRight((reason, key) => reason.at(key), value) : value
  })
}

/** A list, split at commas without trimming. */
function list<S extends Top>(item: S): Codec<readonly S["Type"][], string | readonly S["Encoded"][]>
function list(item: Top, options?: object): Top {
  if (options !== undefined) throw unsupported("Config.Array with options")
  const items = nodeOf(ArraySchema(item))
  return makeSchema({
    admits: (input, run) => (typeof input === "string" && run.mode === "decode") || items.admits(input, run),
    expected: () => "string | array",
    convert: (input, run) =>
      typeof input === "string"
        ? apply(items, input === "" ? [] : input.split(","), FROM_TEXT)
        : apply(items, input, run),
    shape: isCompound(nodeOf(item)) ? "compound" : "list"
  })
}
export { list as Array }

export const string = (name?: string): Config<string> => schema(scalars.StringSchema, name)
export const nonEmptyString = (name?: string): Config<string> => schema(scalars.NonEmptyString, name)
export const redacted = (name?: string): Config<Redacted<string>> => map(string(name), (text) => redact(text))
export const number = (name?: string): Config<number> => schema(scalars.NumberSchema, name)
export const finite = (name?: string): Config<number> => schema(scalars.Finite, name)
export const int = (name?: string): Config<number> => schema(scalars.Int, name)
export const port = (name?: string): Config<number> =>
  schema(scalars.Int.check(isBetween({ minimum: 1, maximum: 65535 })), name)
export const url = (name?: string): Config<URL> => schema(scalars.URLFromString, name)

const YES = ["true", "yes", "on", "1", "y"]
const NO = ["false", "no", "off", "0", "n"]

export function boolean(name?: string): Config<boolean> {
  return map(literals([...YES, ...NO], name), (word) => YES.includes(word))
}

/** From text like `5 seconds`. */
export function duration(name?: string): Config<Duration> {
  const durations = scalars.instancesOf("Duration", (input) => input instanceof Duration)
  return schema(
    scalars.fromText<Duration>(
      durations,
      (text) => parseDuration(text) ?? invalid("Expected a valid Duration string"),
      String
    ),
    name
  )
}

export function literal<const L extends string | number | boolean | bigint>(value: L, name?: string): Config<L> {
  return schema(scalars.Literal(value), name)
}

export function literals<const L extends readonly (string | number | boolean | bigint)[]>(
  values: L,
  name?: string
): Config<L[number]> {
  return schema(scalars.Literals(values), name)
}

export function succeed<A>(value: A): Config<A> {
  return make(() => value)
}

export const map: {
  <A, B>(transform: (value: A) => B): (self: Config<A>) => Config<B>
  <A, B>(self: Config<A>, transform: (value: A) => B): Config<B>
} = dual(2, (self, transform) =>
  make((reading, prefix) => {
    const value = read(self, reading, prefix)
    return value instanceof Invalid ? value : transform(value)
  }))

/** The values, or the first malformed member's error, or else the first unset one's. */
function readAll(
  configs: readonly Config<unknown>[],
  reading: Reading,
  prefix: readonly string[]
): unknown[] | Invalid {
  const values: unknown[] = []
  let unset: Invalid | undefined
  for (const config of configs) {
    const found = reading.found
    const value = read(config, reading, prefix)
    if (!(value instanceof Invalid)) values.push(value)
    else if (reading.found > found) return value
    else unset ??= value
  }
  return unset ?? values
}

type Values<T> = T extends readonly unknown[] ? { -readonly [K in keyof T]: Success<T[K]> }
  : T extends Iterable<infer Item> ? Success<Item>[]
  : { -readonly [K in keyof T]: Success<T[K]> }

/** An array of Configs gives an array, and a record gives a record. */
export function all<const T extends Iterable<Config<unknown>> | Record<string, Config<unknown>>>(
  configs: T
): Config<Values<T>>
export function all(configs: Iterable<Config<unknown>> | Record<string, Config<unknown>>): Config<unknown> {
  const isList = Symbol.iterator in configs
  const members = isList ? [...configs as Iterable<Config<unknown>>] : Object.values(configs)
  const gathered = make<unknown[]>((reading, prefix) => readAll(members, reading, prefix))
  if (isList) return gathered
  const keys = Object.keys(configs)
  return map(gathered, (values) => {
    const record = {}
    keys.forEach((key, i) => setOwn(record, key, values[i]))
    return record
  })
}

/** Covers an unset value, not a malformed one; and an `all` only if none of its members is set. */
export const withDefault: {
  <const B>(fallback: B): <A>(self: Config<A>) => Config<A | B>
  <A, const B>(self: Config<A>, fallback: B): Config<A | B>
} = dual(2, (self, fallback) =>
  make((reading, prefix) => {
    const found = reading.found
    const value = read(self, reading, prefix)
    return value instanceof Invalid && reading.found === found ? fallback : value
  }))

export function option<A>(self: Config<A>): Config<Option<A>> {
  return withDefault(map(self, some), none<A>())
}

/** Covers any error. */
export const orElse: {
  <B>(fallback: (error: ConfigError) => Config<B>): <A>(self: Config<A>) => Config<A | B>
  <A, B>(self: Config<A>, fallback: (error: ConfigError) => Config<B>): Config<A | B>
} = dual(2, (self, fallback) =>
  make((reading, prefix) => {
    const value = read(self, reading, prefix)
    return value instanceof Invalid ? read(fallback(toConfigError(value)), reading, prefix) : value
  }))

/** The variables become `<prefix>_<name>`. */
export const nested: {
  (prefix: string): <A>(self: Config<A>) => Config<A>
  <A>(self: Config<A>, prefix: string): Config<A>
} = dual(2, (self, name) => make((reading, prefix) => read(self, reading, [...prefix, name])))
