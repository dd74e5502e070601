// A success or a failure, as plain data.

import { format } from "./internal/format.ts"
import { dual, type Pipeable, pipeMethod } from "./internal/function.ts"

export interface Success<out A, out _E = never> extends Pipeable {
  readonly _tag: "Success"
  readonly success: A
}

export interface Failure<out _A, out E> extends Pipeable {
  readonly _tag: "Failure"
  readonly failure: E
}

export type Result<A, E = never> = Success<A, E> | Failure<A, E>

class Succeeded {
  declare readonly success: unknown

  constructor(success: unknown) {
    this.success = success
  }

  toJSON(): unknown {
    return { _id: "Result", _tag: "Success", value: this.success }
  }

  toString(): string {
    return `success(${format(this.success)})`
  }
}
Object.assign(Succeeded.prototype, { _tag: "Success", pipe: pipeMethod })

class Failed {
  declare readonly failure: unknown

  constructor(failure: unknown) {
    this.failure = failure
  }

  toJSON(): unknown {
    return { _id: "Result", _tag: "Failure", failure: this.failure }
  }

  toString(): string {
    return `failure(${format(this.failure)})`
  }
}
Object.assign(Failed.prototype, { _tag: "Failure", pipe: pipeMethod })

export function succeed<A>(success: A): Result<A> {
  return new Succeeded(success) as never
}

export function fail<E>(failure: E): Result<never, E> {
  return new Failed(failure) as never
}

export function isSuccess<A, E>(self: Result<A, E>): self is Success<A, E> {
  return self._tag === "Success"
}

export function isFailure<A, E>(self: Result<A, E>): self is Failure<A, E> {
  return self._tag === "Failure"
}

export const map: {
  <A, B>(transform: (success: A) => B): <E>(self: Result<A, E>) => Result<B, E>
  <A, E, B>(self: Result<A, E>, transform: (success: A) => B): Result<B, E>
} = dual(2, (self, transform) => isSuccess(self) ? succeed(transform(self.success)) : self)

export const mapError: {
  <E, E2>(transform: (failure: E) => E2): <A>(self: Result<A, E>) => Result<A, E2>
  <A, E, E2>(self: Result<A, E>, transform: (failure: E) => E2): Result<A, E2>
} = dual(2, (self, transform) => isFailure(self) ? fail(transform(self.failure)) : self)

export const match: {
  <A, E, B, C = B>(
    cases: { readonly onFailure: (failure: E) => B; readonly onSuccess: (success: A) => C }
  ): (self: Result<A, E>) => B | C
  <A, E, B, C = B>(
    self: Result<A, E>,
    cases: { readonly onFailure: (failure: E) => B; readonly onSuccess: (success: A) => C }
  ): B | C
} = dual(
  2,
  (self: Result<unknown, unknown>, cases) =>
    isSuccess(self) ? cases.onSuccess(self.success) : cases.onFailure(self.failure)
)

export const getOrElse: {
  <E, B>(fallback: (failure: E) => B): <A>(self: Result<A, E>) => A | B
  <A, E, B>(self: Result<A, E>, fallback: (failure: E) => B): A | B
} = dual(2, (self: Result<unknown, unknown>, fallback) => isSuccess(self) ? self.success : fallback(self.failure))

/** Throws the failure itself. */
export function getOrThrow<A, E>(self: Result<A, E>): A {
  if (isSuccess(self)) return self.success
  throw self.failure
}
