// Alternatives, and the schemas that wrap another: optional keys, defaults, recursion and brands.

import { unsupported } from "../../../runtime/guard.ts"
import { squash } from "../cause.ts"
import type { Effect, Exit } from "../core.ts"
import { currentServices, fork } from "../fiber.ts"
import { checkOptions } from "../function.ts"
import {
  ABSENT,
  type Annotations,
  apply,
  type Check,
  type Codec,
  expectation,
  Invalid,
  invalid,
  type Issue,
  makeSchema,
  type Node,
  nodeOf,
  type Run,
  type Top
} from "./node.ts"
import { Null, Undefined } from "./scalars.ts"

function isCandidate(member: Node, input: any, run: Run): boolean {
  if (!member.admits(input, run)) return member.claims?.(input, run) ?? false
  return member.tags === undefined ||
    member.tags.every(([key, tag]) => input[key] === tag || (run.mode === "make" && input[key] === undefined))
}

function describeMember(member: Node, run: Run): string {
  if (member.tags === undefined || member.tags.length === 0 || member.annotations?.identifier !== undefined) {
    return expectation(member, run)
  }
  return `{ ${
    member.tags.map(([key, tag]) => `readonly ${JSON.stringify(key)}: ${JSON.stringify(tag)}`).join(", ")
  }, ... }`
}

function union(members: readonly Node[]): Node {
  const convert = (input: unknown, run: Run): unknown => {
    const issues: Issue[] = []
    // Any text is a string, so from text the other members go first.
    for (
      const member of run.fromText
        ? members.toSorted((a, b) => Number(a.shape === "text") - Number(b.shape === "text"))
        : members
    ) {
      if (!isCandidate(member, input, run)) continue
      const output = apply(member, input, run)
      if (!(output instanceof Invalid)) return output
      issues.push(...output.issues)
    }
    return new Invalid(issues)
  }
  return {
    admits: (input, run) => members.some((member) => isCandidate(member, input, run)),
    expected: (run) => [...new Set(members.map((member) => describeMember(member, run)))].join(" | ") || "never",
    convert,
    members,
    literals: members.every((member) => member.literals !== undefined)
      ? members.flatMap((member) => member.literals)
      : undefined
  }
}

export interface Union<Members extends readonly Top[]>
  extends Codec<Members[number]["Type"], Members[number]["Encoded"]>
{
  readonly members: Members
}

/** Takes the first member that fits. */
export function Union<const Members extends readonly Top[]>(members: Members): Union<Members>
export function Union(members: readonly Top[], options?: object): Top {
  if (!Array.isArray(members)) throw unsupported("Schema.Union without an array of members")
  checkOptions("Schema.Union", options, [])
  return makeSchema(union(members.map(nodeOf)), { members })
}

type Or<S extends Top, Other> = Codec<S["Type"] | Other, S["Encoded"] | Other>

export function NullOr<S extends Top>(schema: S): Or<S, null> {
  return Union([schema, Null])
}

export function UndefinedOr<S extends Top>(schema: S): Or<S, undefined> {
  return Union([schema, Undefined])
}

export function NullishOr<S extends Top>(schema: S): Or<S, null | undefined> {
  return Union([schema, Null, Undefined])
}

/** For a schema that refers to itself. */
export function suspend<S extends Top>(make: () => S): Codec<S["Type"], S["Encoded"]> {
  let made: Node | undefined
  const inner = (): Node => made ??= nodeOf(make())
  return makeSchema({
    admits: () => true,
    expected: (run) => expectation(inner(), run),
    convert: (input, run) => apply(inner(), input, run)
  })
}

export interface OptionalKey<T, E> extends Codec<T, E> {
  readonly "~type.optional": true
  readonly "~encoded.optional": true
}

export interface Defaulted<T, E> extends Codec<T, E> {
  readonly "~encoded.optional": true
}

/** The key may be absent. */
export function optionalKey<S extends Top>(schema: S): OptionalKey<S["Type"], S["Encoded"]> {
  const node = nodeOf(schema)
  return makeSchema(
    { ...node, whenAbsent: (run) => run.mode === "decode" && node.whenAbsent ? node.whenAbsent(run) : ABSENT },
    { schema }
  )
}

/** The key may be absent or `undefined`. */
export function optional<S extends Top>(schema: S): OptionalKey<S["Type"] | undefined, S["Encoded"] | undefined> {
  return optionalKey(UndefinedOr(schema))
}

function valueOfDefault(effect: Effect<unknown, unknown>): unknown {
  let outcome: Exit<unknown, unknown> | undefined
  fork(effect, currentServices(), (ended) => {
    outcome = ended
  })
  if (outcome === undefined) throw unsupported("An asynchronous decoding default")
  if (outcome._tag === "Failure") throw squash(outcome.cause)
  return outcome.value
}

function defaulted(node: Node, fallback: Effect<unknown, unknown>): Node {
  const whenAbsent = (run: Run): unknown => {
    if (run.mode === "decode") return valueOfDefault(fallback)
    return run.mode === "encode" ? ABSENT : node.whenAbsent?.(run) ?? invalid("Missing key")
  }
  return { ...node, whenAbsent }
}

/** The default, in encoded form, stands in for an absent key. */
export function withDecodingDefaultKey<S extends Top>(
  fallback: Effect<S["Encoded"]>
): (schema: S) => Defaulted<S["Type"], S["Encoded"]>
export function withDecodingDefaultKey(fallback: Effect<unknown>, options?: object): (schema: Top) => Top {
  checkOptions("Schema.withDecodingDefaultKey", options, [])
  return (schema) => makeSchema(defaulted(nodeOf(schema), fallback))
}

/** The default, in encoded form, stands in for an absent key and for `undefined`. */
export function withDecodingDefault<S extends Top>(
  fallback: Effect<S["Encoded"]>
): (schema: S) => Defaulted<S["Type"], S["Encoded"] | undefined>
export function withDecodingDefault(fallback: Effect<unknown>, options?: object): (schema: Top) => Top {
  checkOptions("Schema.withDecodingDefault", options, [])
  return (schema) => {
    const inner = nodeOf(schema)
    const isUnset = (input: unknown, run: Run): boolean => input === undefined && run.mode === "decode"
    return makeSchema(defaulted({
      admits: (input, run) => isUnset(input, run) || inner.admits(input, run),
      expected: (run) => expectation(inner, run) + (run.mode === "decode" ? " | undefined" : ""),
      convert: (input, run) => apply(inner, isUnset(input, run) ? valueOfDefault(fallback) : input, run),
      whenAbsent: inner.whenAbsent
    }, fallback))
  }
}

export function check<S extends Top>(...checks: readonly Check<S["Type"]>[]): (schema: S) => S {
  return (schema) => schema.check(...checks)
}

export function annotate(annotations: Annotations): <S extends Top>(schema: S) => S {
  return (schema) => schema.annotate(annotations)
}

export interface Brand<in out Name extends string> {
  readonly "~effect/Brand": { readonly [K in Name]: Name }
}

export interface Branded<S extends Top, Name extends string> extends Codec<S["Type"] & Brand<Name>, S["Encoded"]> {
  readonly "~make": S["Type"]
}

/** Changes only the type. */
export function brand<Name extends string>(_name: Name): <S extends Top>(schema: S) => Branded<S, Name> {
  return (schema) => schema as never
}

type Mutable<T> = { -readonly [K in keyof T]: T[K] }

/** Changes only the type. */
export function mutable<S extends Top>(schema: S): Codec<Mutable<S["Type"]>, Mutable<S["Encoded"]>> {
  return schema as never
}
