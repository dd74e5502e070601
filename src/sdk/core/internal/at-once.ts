// `Effect.all` runs its Effects in turn. Manifests may wait for programs, such as helm, which can run side by side.

import { all, type Effect, flatMap, promise } from "../../effect/Effect.ts"
import { defer, type Exit } from "../../effect/internal/core.ts"
import { fork } from "../../effect/internal/extension.ts"

/** The results in order, or the first failure in that order. It is synchronous if all of the Effects are. */
export function allAtOnce<A, E, R>(effects: readonly Effect<A, E, R>[]): Effect<A[], E, R> {
  return defer((services) => {
    const outcomes: Exit<A, E>[] = []
    const { promise: settled, resolve } = Promise.withResolvers<void>()
    let open = effects.length
    effects.forEach((effect, index) =>
      fork(effect, services, (outcome) => {
        outcomes[index] = outcome
        if (--open === 0) resolve()
      })
    )
    return open === 0 ? all(outcomes) : flatMap(promise(() => settled), () => all(outcomes))
  })
}
