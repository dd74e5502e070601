// Scopes: lists of finalizers that run, last added first, when the work that owns the list ends.

import { type Cause, combineCauses } from "./cause.ts"
import {
  type AnyEffect,
  defer,
  type Effect,
  type Exit,
  exit,
  failWith,
  flatMap,
  generate,
  matchCause,
  unit,
  withServices
} from "./core.ts"
import { makeKey, type Service } from "./key.ts"
import { addService } from "./services.ts"

type Finalizer = (exit: Exit<unknown, unknown>) => AnyEffect

export class Scope {
  #finalizers: Finalizer[] = []
  #closedWith: Exit<unknown, unknown> | undefined

  /** A finalizer that comes after the scope has closed runs at once. */
  add(finalizer: Finalizer): Effect<void> {
    if (this.#closedWith !== undefined) return flatMap(finalizer(this.#closedWith), () => unit) as Effect<void>
    this.#finalizers.push(finalizer)
    return unit
  }

  /** Runs every finalizer, even if some fail. */
  close(outcome: Exit<unknown, unknown>): Effect<void> {
    return defer(() => {
      this.#closedWith = outcome
      return this.#finalizers.length === 0 ? unit : runFinalizers(this.#finalizers.splice(0).reverse(), outcome)
    })
  }
}

function runFinalizers(finalizers: readonly Finalizer[], outcome: Exit<unknown, unknown>): Effect<void> {
  return generate(function*() {
    let cause: Cause<never> | undefined
    for (const finalizer of finalizers) {
      const result = yield* exit(defer(() => finalizer(outcome) as Effect<unknown>))
      if (result._tag === "Failure") cause = cause === undefined ? result.cause : combineCauses(cause, result.cause)
    }
    if (cause !== undefined) yield* failWith(cause)
  })
}

export const ScopeKey: Service<Scope, Scope> = makeKey("effect/Scope")

/** Runs `cleanUp` after `self`, whatever the outcome. If both fail, the cause holds both reasons. */
export function onExit<A, E, R>(self: Effect<A, E, R>, cleanUp: (exit: Exit<A, E>) => AnyEffect): Effect<A, E, R> {
  return flatMap(exit(self), (outcome) =>
    matchCause(
      cleanUp(outcome),
      () => outcome,
      (cause) => failWith(outcome._tag === "Failure" ? combineCauses(outcome.cause, cause) : cause)
    )) as Effect<A, E, R>
}

/** Runs the Effect that `use` makes with a new scope, and then closes the scope. */
export function usingScope<A, E, R>(use: (scope: Scope) => Effect<A, E, R>): Effect<A, E, R> {
  return defer(() => {
    const scope = new Scope()
    return onExit(use(scope), (outcome) => scope.close(outcome))
  })
}

export function inScope<A, E, R>(self: Effect<A, E, R>, scope: Scope): Effect<A, E, Exclude<R, Scope>> {
  return withServices(self, (outer) => addService(outer, ScopeKey.key, scope)) as never
}
