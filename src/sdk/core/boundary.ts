// Checking data that comes into a project from outside.

import { type Effect, mapError } from "../effect/Effect.ts"
import { decodeUnknownEffect, decodeUnknownSync, type Schema, type SchemaError } from "../effect/Schema.ts"
import { BoundaryDecodeError } from "./errors.ts"
import { checked, type OptionsOf } from "./internal/options.ts"

const BOUNDARY: OptionsOf<typeof boundary> = { schema: true, label: true }

/** A decoder that strips unknown keys. `label` names the schema in the error. */
export function boundary<A>(
  options: { readonly schema: Schema<A>; readonly label?: string | undefined }
): (input: unknown) => Effect<A, BoundaryDecodeError> {
  const { schema, label = "boundary" } = checked("boundary", options, BOUNDARY)
  return (input) =>
    mapError(decodeUnknownEffect(schema)(input), (cause) => new BoundaryDecodeError({ schema: label, cause }))
}

export interface StrictDecoder<A> {
  readonly sync: (input: unknown) => A
  readonly effect: (input: unknown) => Effect<A, SchemaError>
}

/** Decoders that refuse unknown keys, at any depth. */
export function makeStrictDecoder<A>(schema: Schema<A>): StrictDecoder<A> {
  const strict = { onExcessProperty: "error" } as const
  return {
    sync: (input) => decodeUnknownSync(schema)(input, strict),
    effect: (input) => decodeUnknownEffect(schema)(input, strict)
  }
}

/** Gives a string the type of a ref. */
export function brand<Branded>(value: string): Branded {
  return value as Branded
}

/** A cast that states its reason. */
export function unsafeCoerce<To>(options: { readonly value: unknown; readonly reason: string }): To
export function unsafeCoerce<To>(value: unknown, reason: string): To
export function unsafeCoerce(...args: unknown[]): unknown {
  const [first] = args
  const isOptions = args.length === 1 && typeof first === "object" && first !== null && "value" in first
  return isOptions ? first.value : first
}
