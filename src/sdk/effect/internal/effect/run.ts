// Running an Effect from plain code. It starts with no services.

import { squash } from "../cause.ts"
import { die, type Effect, type Exit } from "../core.ts"
import { AsyncFiberError } from "../errors.ts"
import { fork } from "../fiber.ts"
import { noServices } from "../services.ts"

function valueOrThrow<A>(outcome: Exit<A, unknown>): A {
  if (outcome._tag === "Failure") throw squash(outcome.cause)
  return outcome.value
}

export function runSyncExit<A, E>(effect: Effect<A, E>): Exit<A, E> {
  let outcome: Exit<A, E> | undefined
  fork(effect, noServices, (ended) => {
    outcome = ended
  })
  return outcome ?? die(new AsyncFiberError({ message: "An asynchronous Effect was executed with Effect.runSync" }))
}

/** Throws the failure or defect itself. */
export function runSync<A, E>(effect: Effect<A, E>): A {
  return valueOrThrow(runSyncExit(effect))
}

export function runPromiseExit<A, E>(effect: Effect<A, E>): Promise<Exit<A, E>> {
  return new Promise((resolve) => fork(effect, noServices, resolve))
}

/** Rejects with the failure or defect itself. */
export function runPromise<A, E>(effect: Effect<A, E>): Promise<A> {
  return runPromiseExit(effect).then(valueOrThrow)
}
