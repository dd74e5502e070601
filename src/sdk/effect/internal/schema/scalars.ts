// Schemas of single values, and those that read a value from text.

import { URL } from "../../../runtime/url.ts"
import { refuseArgument } from "../function.ts"
import { expecting, isInt, isNonEmpty } from "./checks.ts"
import {
  apply,
  CHECK,
  type Codec,
  expectation,
  Invalid,
  invalid,
  makeSchema,
  type Node,
  nodeOf,
  type Run,
  type Top
} from "./node.ts"

export const DECIMAL: RegExp = /^[+-]?\d*\.?\d+(?:[Ee][+-]?\d+)?$/
const NOT_FINITE = ["Infinity", "-Infinity", "NaN"]
const WORDS = '"Infinity" | "-Infinity" | "NaN"'

const text: Node = { admits: (input) => typeof input === "string", expected: () => "string", shape: "text" }

function numeric(finite: boolean): Node {
  const read = (input: string): number | Invalid => {
    if (DECIMAL.test(input) || (!finite && NOT_FINITE.includes(input))) return Number(input)
    const other = finite ? [] : invalid(`Expected ${WORDS}`).issues
    return new Invalid([...invalid("Expected a string representing a finite number").issues, ...other])
  }
  return {
    admits: (input, run) => typeof input === (run.fromText ? "string" : "number"),
    expected: (run) => !run.fromText ? "number" : finite ? "string" : `string | ${WORDS}`,
    convert: (input, run) => run.fromText ? read(input) : input
  }
}

const quoted = (value: unknown): string => typeof value === "string" ? JSON.stringify(value) : String(value)

/** One of a few values, each of which Config reads from its text. */
function oneOf(values: readonly unknown[], name?: string): Node {
  const spelling = (value: unknown, run: Run): unknown => run.fromText && value !== undefined ? String(value) : value
  return {
    admits: (input, run) =>
      run.fromText ? values.some((value) => spelling(value, run) === input) : values.includes(input),
    expected: (run) =>
      (run.fromText ? undefined : name) ?? (values.map((value) => quoted(spelling(value, run))).join(" | ") || "never"),
    convert: (input, run) => run.fromText ? values.find((value) => spelling(value, run) === input) : input,
    literals: values
  }
}

export const StringSchema: Codec<string> = makeSchema(text)
export const NumberSchema: Codec<number> = makeSchema(numeric(false))
export const BooleanSchema: Codec<boolean> = makeSchema(oneOf([true, false], "boolean"))
export const Null: Codec<null> = makeSchema(oneOf([null]))
export const Undefined: Codec<undefined> = makeSchema(oneOf([undefined]))
export const Unknown: Codec<unknown> = makeSchema({ admits: () => true, expected: () => "unknown", shape: "compound" })
export const Any: Codec<any> = Unknown
export const Int: Codec<number> = makeSchema({ ...numeric(true), checks: [isInt()] })
export const Finite: Codec<number> = makeSchema({
  ...numeric(true),
  checks: [expecting("a finite number", Number.isFinite)]
})
export const NonEmptyString: Codec<string> = makeSchema({ ...text, checks: [isNonEmpty()] })

type LiteralValue = string | number | boolean | bigint

export interface Literal<L extends LiteralValue> extends Codec<L> {
  readonly literal: L
}

export function Literal<const L extends LiteralValue>(literal: L): Literal<L>
export function Literal(literal: LiteralValue, more?: unknown): Top {
  refuseArgument("Schema.Literal with several values (use Schema.Literals)", more)
  return makeSchema(oneOf([literal]), { literal })
}

export interface Literals<L extends readonly LiteralValue[]> extends Codec<L[number]> {
  readonly literals: L
}

export function Literals<const L extends readonly LiteralValue[]>(literals: L): Literals<L> {
  return makeSchema(
    { ...oneOf(literals), claims: (input) => literals.some((literal) => typeof literal === typeof input) },
    { literals }
  )
}

export function Enum<E extends Record<string, string | number>>(enums: E): Codec<E[keyof E]> {
  // A numeric member is there twice, the second time from its number to its name.
  return makeSchema(oneOf(Object.values(enums).filter((value) => typeof enums[value] !== "number")), { enums })
}

/** A schema whose encoded form is text. `read` may give an `Invalid`; what it gives is then decoded by `target`. */
export function fromText<T>(
  target: Node,
  read: (input: string) => unknown,
  write: (encoded: any) => unknown
): Codec<T, string> {
  const convert = (input: any, run: Run): unknown => {
    if (run.mode === "decode") {
      const value = read(input)
      return value instanceof Invalid ? value : apply(target, value, run.fromText ? { ...run, fromText: false } : run)
    }
    const output = apply(target, input, run)
    return run.mode === "encode" && !(output instanceof Invalid) ? write(output) : output
  }
  return makeSchema({
    admits: (input, run) => run.mode === "decode" ? typeof input === "string" : target.admits(input, run),
    expected: (run) => run.mode === "decode" ? "string" : expectation(target, CHECK),
    convert
  })
}

export function instancesOf(name: string, test: (input: unknown) => boolean): Node {
  return { admits: test, expected: () => name }
}

/** Gives NaN for text that is no number. */
export const NumberFromString: Codec<number, string> = fromText(nodeOf(NumberSchema), Number, String)
export const FiniteFromString: Codec<number, string> = fromText(nodeOf(Finite), Number, String)

export const Trim: Codec<string> = fromText(
  {
    ...text,
    checks: [expecting("a string with no leading or trailing whitespace", (value: string) => value.trim() === value)]
  },
  (input) => input.trim(),
  String
)

export const URLFromString: Codec<URL, string> = fromText(
  instancesOf("URL", (input) => input instanceof URL),
  (input) => URL.parse(input) ?? invalid("Expected a valid URL string"),
  String
)

function parseJson(input: string): unknown {
  try {
    return JSON.parse(input)
  } catch {
    return invalid("Expected a valid JSON string")
  }
}

export function fromJsonString<S extends Top>(schema: S): Codec<S["Type"], string>
export function fromJsonString(schema: Top, options?: unknown): Top {
  refuseArgument("Schema.fromJsonString with options", options)
  return fromText(nodeOf(schema), parseJson, (value) => JSON.stringify(value))
}
