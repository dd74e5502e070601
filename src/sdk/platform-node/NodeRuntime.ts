// Running the main Effect of a script.

import { log, setExitCode } from "konfig:host"
import { pretty } from "../effect/Cause.ts"
import { type Effect, isEffect } from "../effect/internal/core.ts"
import { fork } from "../effect/internal/fiber.ts"
import { checkOptions } from "../effect/internal/function.ts"
import { noServices } from "../effect/internal/services.ts"

/** Runs the Effect. If it fails, prints the error, and the script ends with status 1. */
export function runMain<A, E>(effect: Effect<A, E>): void
export function runMain(effect: Effect<unknown, unknown>, options?: object): void {
  checkOptions("NodeRuntime.runMain", isEffect(effect) ? options : effect, [])
  fork(effect, noServices, (outcome) => {
    if (outcome._tag === "Success") return
    log(pretty(outcome.cause))
    setExitCode(1)
  })
}
