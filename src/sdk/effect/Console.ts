// `console` as Effects. Every level goes to standard error.

import { writeLine } from "../runtime/console.ts"
import type { Effect } from "./internal/core.ts"
import { sync } from "./internal/effect/create.ts"

export function log(...data: readonly unknown[]): Effect<void> {
  return sync(() => writeLine(data))
}

export { log as error, log as info, log as warn }
