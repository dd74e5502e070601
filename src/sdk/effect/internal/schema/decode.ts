// Running a schema over a value.

import { Error as DataError, type YieldableError } from "../../Data.ts"
import { none, type Option, some } from "../../Option.ts"
import * as Result from "../../Result.ts"
import { unsupported } from "../../../runtime/guard.ts"
import { defer, type Effect, fail, succeed } from "../core.ts"
import { checkOptions } from "../function.ts"
import { apply, CHECK, Invalid, nodeOf, type Run, type Top } from "./node.ts"

const Base: new(fields: { readonly message: string }) => YieldableError = DataError

/** Its message gives what was expected and where, never the value. */
export class SchemaError extends Base {
  readonly _tag = "SchemaError"
}
SchemaError.prototype.name = "SchemaError"

export function toError(reason: Invalid): SchemaError {
  return new SchemaError({ message: reason.toString() })
}

export interface ParseOptions {
  readonly onExcessProperty?: "ignore" | "error" | undefined
  readonly errors?: "first" | "all" | undefined
}

function toRun(mode: Run["mode"], options: ParseOptions): Run {
  checkOptions("a Schema decoder", options, ["onExcessProperty", "errors"])
  const excess = options.onExcessProperty ?? "ignore"
  if (excess !== "ignore" && excess !== "error") throw unsupported(`onExcessProperty: ${JSON.stringify(excess)}`)
  return { mode, excess, allErrors: options.errors === "all" }
}

type Parser<In, Out> = (input: In, options?: ParseOptions) => Out

/** `finish` gets a function that gives the output or an `Invalid`. */
function parser(
  mode: Run["mode"],
  finish: (attempt: () => unknown) => unknown
): (schema: Top, defaults?: ParseOptions) => Parser<unknown, any> {
  return (schema, defaults) => {
    const node = nodeOf(schema)
    const usual = toRun(mode, defaults ?? {})
    // Passed to `Array.prototype.map`, a parser gets an index for its options.
    return (input, options) =>
      finish(() => apply(node, input, typeof options === "object" ? toRun(mode, { ...defaults, ...options }) : usual))
  }
}

function orThrow(attempt: () => unknown): unknown {
  const output = attempt()
  if (output instanceof Invalid) throw toError(output)
  return output
}

function asEffect(attempt: () => unknown): Effect<unknown, SchemaError> {
  return defer((): Effect<unknown, SchemaError> => {
    const output = attempt()
    return output instanceof Invalid ? fail(toError(output)) : succeed(output)
  })
}

function asOption(attempt: () => unknown): Option<unknown> {
  const output = attempt()
  return output instanceof Invalid ? none() : some(output)
}

function asResult(attempt: () => unknown): Result.Result<unknown, SchemaError> {
  const output = attempt()
  return output instanceof Invalid ? Result.fail(toError(output)) : Result.succeed(output)
}

export const decodeUnknownSync: <S extends Top>(schema: S, options?: ParseOptions) => Parser<unknown, S["Type"]> =
  parser("decode", orThrow)
export const decodeUnknownEffect: <S extends Top>(
  schema: S,
  options?: ParseOptions
) => Parser<unknown, Effect<S["Type"], SchemaError>> = parser("decode", asEffect)
export const decodeUnknownOption: <S extends Top>(
  schema: S,
  options?: ParseOptions
) => Parser<unknown, Option<S["Type"]>> = parser("decode", asOption)
export const decodeUnknownResult: <S extends Top>(
  schema: S,
  options?: ParseOptions
) => Parser<unknown, Result.Result<S["Type"], SchemaError>> = parser("decode", asResult)
export const decodeSync: <S extends Top>(schema: S, options?: ParseOptions) => Parser<S["Encoded"], S["Type"]> =
  decodeUnknownSync
export const decodeEffect: <S extends Top>(
  schema: S,
  options?: ParseOptions
) => Parser<S["Encoded"], Effect<S["Type"], SchemaError>> = decodeUnknownEffect
export const encodeSync: <S extends Top>(schema: S, options?: ParseOptions) => Parser<S["Type"], S["Encoded"]> = parser(
  "encode",
  orThrow
)
export const encodeEffect: <S extends Top>(
  schema: S,
  options?: ParseOptions
) => Parser<S["Type"], Effect<S["Encoded"], SchemaError>> = parser("encode", asEffect)

/** Whether a value is of the decoded type. */
export function is<S extends Top>(schema: S): (value: unknown) => value is S["Type"] {
  const node = nodeOf(schema)
  return (value): value is S["Type"] => !(apply(node, value, CHECK) instanceof Invalid)
}
