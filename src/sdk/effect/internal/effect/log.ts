// Logging, to standard error. Spans and annotations are accepted and leave no trace.

import { writeLine } from "../../../runtime/console.ts"
import { defer, type Effect, isEffect, unit } from "../core.ts"
import { dualWhen } from "../function.ts"

type Log = (...message: readonly unknown[]) => Effect<void>

function logger(level: string): Log {
  return (...message) =>
    defer(() => {
      writeLine([`${level}:`, ...message])
      return unit
    })
}

export const log: Log = logger("INFO")
export const logInfo: Log = log
export const logWarning: Log = logger("WARN")
export const logError: Log = logger("ERROR")
/** Prints nothing. */
export const logDebug: Log = () => unit

interface Unchanged<Args extends unknown[]> {
  <A, E, R>(self: Effect<A, E, R>, ...args: Args): Effect<A, E, R>
  (...args: Args): <A, E, R>(self: Effect<A, E, R>) => Effect<A, E, R>
}

const unchanged: Unchanged<any> = dualWhen(isEffect, (self) => self)

export const withSpan: Unchanged<[name: string, options?: object]> = unchanged
export const withLogSpan: Unchanged<[label: string]> = unchanged
export const annotateLogs: Unchanged<[key: string, value: unknown] | [values: Record<string, unknown>]> = unchanged
