// What a Schema is at run time: a node that checks or converts a value, in either direction.

import { guard } from "../../../runtime/guard.ts"
import { type Pipeable, pipeMethod } from "../function.ts"

export interface Annotations {
  /** Stands for the schema after "Expected" in errors. */
  readonly identifier?: string | undefined
  readonly expected?: string | undefined
  /** Replaces the whole error message. */
  readonly message?: string | undefined
  readonly [other: string]: unknown
}

/** Decodes an `E` into a `T`, and encodes it back. */
export interface Codec<out T, out E = T, out _DecodingServices = never, out _EncodingServices = never>
  extends Pipeable
{
  /** For `typeof schema.Type`; a type only. */
  readonly Type: T
  /** For `typeof schema.Encoded`; a type only. */
  readonly Encoded: E
  check<Self>(this: Self, ...checks: readonly Check<this["Type"]>[]): Self
  annotate<Self>(this: Self, annotations: Annotations): Self
  /** Checks a value of the decoded type, and throws if it does not fit. */
  make(value: NoInfer<MakeInput<this>>): T
}

type MakeInput<S extends { readonly Type: unknown }> = S extends { readonly "~make": infer Input } ? Input : S["Type"]

export declare namespace Codec {
  type Encoded<S> = S extends { readonly Encoded: infer E } ? E : never
}

export interface Schema<out T> extends Codec<T, unknown> {}

export declare namespace Schema {
  type Type<S> = S extends { readonly Type: infer T } ? T : never
}

export type Top = Codec<unknown, unknown>

export interface Issue {
  readonly path: readonly PropertyKey[]
  readonly message: string
}

export interface Check<in T> {
  readonly test: (value: T) => readonly Issue[] | boolean
  readonly annotations: Annotations
}

/** What a node gives instead of a value. Messages never quote the input, which may be a secret. */
export class Invalid {
  readonly issues: readonly Issue[]

  constructor(issues: readonly Issue[]) {
    this.issues = issues
  }

  at(key: PropertyKey): Invalid {
    return new Invalid(this.issues.map(({ path, message }) => ({ path: [key, ...path], message })))
  }

  toString(): string {
    const step = (key: PropertyKey): string => `[${typeof key === "string" ? JSON.stringify(key) : String(key)}]`
    return this.issues.map(({ path, message }) =>
      path.length === 0 ? message : `${message}\n  at ${path.map(step).join("")}`
    ).join("\n")
  }
}

export function invalid(message: string): Invalid {
  return new Invalid([{ path: [], message }])
}

export interface Run {
  /** `check` and `make` take and give decoded values; `make` also fills in tags and makes instances of classes. */
  readonly mode: "decode" | "encode" | "check" | "make"
  readonly excess?: "ignore" | "error" | undefined
  readonly allErrors?: boolean | undefined
  /** Set for Config, where numbers, booleans and null arrive as text. */
  readonly fromText?: boolean | undefined
}

export const CHECK: Run = { mode: "check" }

/** Stands for the value of a key that is not there. */
export const ABSENT: unique symbol = Symbol("absent")

export interface Node {
  /** Whether the input is of the right general kind. A union only tries, and only reports on, members that say yes. */
  readonly admits: (input: any, run: Run) => boolean
  /** Inputs that are not admitted, but so near that a union reports this member's error for them. */
  readonly claims?: (input: unknown, run: Run) => boolean
  /** The text after "Expected", for an input that is not admitted. */
  readonly expected: (run: Run) => string
  /** Gives the output or an `Invalid`, for an admitted input. Without it, the output is the input. */
  readonly convert?: (input: any, run: Run) => unknown
  /** Gives what stands in for a missing key, or `ABSENT` to leave it out. Without it, the key is required. */
  readonly whenAbsent?: ((run: Run) => unknown) | undefined
  /** What `make` puts in for a missing key. */
  readonly madeAs?: string
  readonly checks?: readonly Check<any>[] | undefined
  readonly annotations?: Annotations
  /** Every value that fits, if they are few. */
  readonly literals?: readonly unknown[] | undefined
  readonly members?: readonly Node[]
  /** The fields of a struct that have one possible value, by which a union tells its members apart. */
  readonly tags?: readonly (readonly [PropertyKey, unknown])[]
  /** Set where Config cannot read the value from one variable, and where any text would do. */
  readonly shape?: "compound" | "list" | "text"
}

export function expectation(node: Node, run: Run): string {
  return node.annotations?.expected ?? node.annotations?.identifier ?? node.expected(run)
}

/** Gives the output, or an `Invalid`. */
export function apply(node: Node, input: unknown, run: Run): unknown {
  if (!node.admits(input, run)) return invalid(node.annotations?.message ?? `Expected ${expectation(node, run)}`)
  const output = node.convert === undefined ? input : node.convert(input, run)
  if (node.checks === undefined || output instanceof Invalid) return output
  return runChecks(node.checks, run.mode === "encode" ? input : output, run) ?? output
}

function runChecks(checks: readonly Check<unknown>[], value: unknown, run: Run): Invalid | undefined {
  const issues: Issue[] = []
  for (const { test, annotations } of checks) {
    const verdict = test(value)
    if (verdict === true) continue
    if (verdict === false) {
      issues.push({ path: [], message: annotations.message ?? `Expected ${annotations.expected ?? "<filter>"}` })
    } else issues.push(...verdict)
    if (!run.allErrors) break
  }
  return issues.length === 0 ? undefined : new Invalid(issues)
}

export function nodeOf(schema: Top): Node {
  const node = (schema as { _node?: Node } | undefined)?._node
  if (node === undefined) throw new TypeError(`Expected a Schema, got a value of type ${typeof schema}`)
  return node
}

function withNode(schema: Top, changes: Partial<Node>): Top {
  return makeSchema({ ...nodeOf(schema), ...changes }, { ...schema })
}

export const schemaMethods: object = {
  pipe: pipeMethod,

  check(this: Top, ...checks: Check<unknown>[]): Top {
    return withNode(this, { checks: [...nodeOf(this).checks ?? [], ...checks] })
  },

  /** After a check, it describes the last check. */
  annotate(this: Top, added: Annotations): Top {
    const { checks, annotations } = nodeOf(this)
    const last = checks?.at(-1)
    if (checks === undefined || last === undefined) return withNode(this, { annotations: { ...annotations, ...added } })
    return withNode(this, {
      checks: checks.with(-1, { test: last.test, annotations: { ...last.annotations, ...added } })
    })
  },

  make(this: Top, value: unknown): unknown {
    return construct(nodeOf(this), value)
  }
}

export function construct(node: Node, value: unknown): unknown {
  const output = apply(node, value, { mode: "make" })
  if (output instanceof Invalid) throw new Error("Schema validation failed", { cause: new Error(output.toString()) })
  return output
}

const prototype = guard("Schema", { ...schemaMethods })

/** `members` are the public properties of this kind of schema, such as `fields`. */
export function makeSchema<S extends Top>(node: Node, members?: object): S {
  return Object.setPrototypeOf({ ...members, _node: node }, prototype)
}
