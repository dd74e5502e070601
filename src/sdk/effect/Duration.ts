// Lengths of time.

import { unsupported } from "../runtime/guard.ts"
import { Duration, fromMillis, fromUnit, inMillis, parseDuration, type Unit } from "./internal/duration.ts"

export type { Duration }

/** A Duration, milliseconds, or text like `5 minutes`. */
export type Input = Duration | number | `${number} ${Unit | `${Unit}s`}` | "Infinity" | "-Infinity"

export const millis: (amount: number) => Duration = fromMillis
export const seconds = (amount: number): Duration => fromUnit(amount, "second")
export const minutes = (amount: number): Duration => fromUnit(amount, "minute")
export const hours = (amount: number): Duration => fromUnit(amount, "hour")
export const days = (amount: number): Duration => fromUnit(amount, "day")

function fromInput(input: Input): Duration {
  if (input instanceof Duration) return input
  if (typeof input === "number") return fromMillis(input)
  if (typeof input !== "string") throw unsupported(`A duration given as a value of type ${typeof input}`)
  const parsed = parseDuration(input)
  if (parsed === undefined) throw new Error(`Invalid Input: ${input}`)
  return parsed
}

export function toMillis(input: Input): number {
  return inMillis(fromInput(input))
}

export function toSeconds(input: Input): number {
  const duration = fromInput(input)
  return duration.value._tag === "Nanos" ? Number(duration.value.nanos) / 1e9 : inMillis(duration) / 1000
}
