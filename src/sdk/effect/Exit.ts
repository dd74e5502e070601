// The outcome of an Effect.

import type { Exit, Failure, Success } from "./internal/core.ts"

export { fail, succeed } from "./internal/core.ts"
export type { Exit, Failure, Success }

export function isSuccess<A, E>(self: Exit<A, E>): self is Success<A, E> {
  return self._tag === "Success"
}

export function isFailure<A, E>(self: Exit<A, E>): self is Failure<A, E> {
  return self._tag === "Failure"
}
