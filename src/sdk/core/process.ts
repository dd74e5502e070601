// konfig.ts runs any command through these. A project that imports them still loads; running one is an error.

import { die, type Effect } from "../effect/Effect.ts"
import { unsupported } from "../runtime/guard.ts"

/** @deprecated Unsupported: project code cannot run commands. For secrets there is `SecretSource.fromCommand`. */
export function runProcessString(..._command: readonly unknown[]): Effect<never> {
  return die(unsupported("runProcessString"))
}

/** @deprecated Unsupported: project code cannot run commands. */
export function runProcessExit(..._command: readonly unknown[]): Effect<never> {
  return die(unsupported("runProcessExit"))
}
