// Why an Effect did not succeed.

import { type Cause, valueOf } from "./internal/cause.ts"
import { format } from "./internal/format.ts"

export type { YieldableError } from "./Data.ts"
export { squash } from "./internal/cause.ts"
export type { NoSuchElementError, UnknownError } from "./internal/errors.ts"
export type { Cause }

/** A line for each reason, followed by the errors that caused it. */
export function pretty(cause: Cause<unknown>): string {
  return cause.reasons.map((reason) => describe(valueOf(reason), [])).join("\n")
}

function describe(value: unknown, seen: readonly unknown[]): string {
  if (!(value instanceof Error)) return `Error: ${typeof value === "string" ? value : format(value)}`
  if (value.cause === undefined || seen.includes(value)) return String(value)
  return `${String(value)}\n  caused by ${describe(value.cause, [...seen, value])}`
}
