// What an Effect is: a tree of instructions, which fiber.ts runs. Everything else is built from these.

import { type Cause, dieCause, failCause } from "./cause.ts"
import { format } from "./format.ts"
import { type AnyFunction, type Pipeable, pipeMethod } from "./function.ts"
import type { Services } from "./services.ts"

/** A lazy computation that gives an `A`, fails with an `E`, and needs the services `R`. */
export interface Effect<out A, out E = never, out R = never> extends Pipeable {
  readonly "~effect/Effect": { readonly _A: () => A; readonly _E: () => E; readonly _R: () => R }
  [Symbol.iterator](): Iterator<Effect<A, E, R>, A, any>
}

export type AnyEffect = Effect<any, any, any>
export type SuccessOf<T> = T extends Effect<infer A, infer _E, infer _R> ? A : never
export type ErrorOf<T> = T extends Effect<infer _A, infer E, infer _R> ? E : never
export type ServicesOf<T> = T extends Effect<infer _A, infer _E, infer R> ? R : never

export interface Success<out A, out E = never> extends Effect<A, E> {
  readonly _tag: "Success"
  readonly value: A
}

export interface Failure<out A, out E> extends Effect<A, E> {
  readonly _tag: "Failure"
  readonly cause: Cause<E>
}

/** The outcome of an Effect, and an Effect with that outcome. */
export type Exit<A, E = never> = Success<A, E> | Failure<A, E>

// The values of `_op`. The comments name the fields that an instruction uses.
export const SUCCESS = 0 // value
export const FAILURE = 1 // cause
export const CHAIN = 2 // _first, then _onSuccess(value) or _onFailure(cause)
export const GENERATE = 3 // _first() makes the generator
export const DEFER = 4 // _effect(services) gives the Effect to run
export const PROVIDE = 5 // _first, with the services _onSuccess(outer)
export const ASYNC = 6 // _first(resume)

/** What `yield*` iterates over: it hands the Effect to the fiber, and then returns what the fiber sends back. */
class YieldOnce {
  declare value: unknown
  declare done: boolean | undefined

  constructor(effect: unknown) {
    this.value = effect
    this.done = undefined
  }

  next(sent: unknown): this {
    if (this.done === undefined) {
      this.done = false
    } else {
      this.value = sent
      this.done = true
    }
    return this
  }
}

function returnSelf(this: unknown): unknown {
  return this
}

/** An iterator for `yield*` that gives `value` without suspending the generator. */
export function immediately(value: unknown): unknown {
  return { value, done: true, next: returnSelf }
}

// Not enumerable, so that a `for…in` over an error shows its fields alone.
const effectPrototype: object = Object.defineProperties(
  {},
  {
    "~effect/Effect": { value: true },
    _op: { value: DEFER, writable: true },
    pipe: { value: pipeMethod, writable: true },
    [Symbol.iterator]: {
      value(this: unknown): unknown {
        return new YieldOnce(this)
      }
    }
  }
)

/** Makes the instances of a class Effects, which run what their `_effect(services)` method gives. */
export function makeEffectPrototype(prototype: object): void {
  if (prototype instanceof Error) Object.defineProperties(prototype, Object.getOwnPropertyDescriptors(effectPrototype))
  else Object.setPrototypeOf(prototype, effectPrototype)
}

class Instruction {
  declare readonly _op: number
  declare readonly _first: unknown
  declare readonly _onSuccess: unknown
  declare readonly _onFailure: unknown

  constructor(op: number, first: unknown, onSuccess: unknown, onFailure: unknown) {
    this._op = op
    this._first = first
    this._onSuccess = onSuccess
    this._onFailure = onFailure
  }
}
makeEffectPrototype(Instruction.prototype)

class Deferred {
  declare readonly _effect: AnyFunction

  constructor(effect: AnyFunction) {
    this._effect = effect
  }
}
makeEffectPrototype(Deferred.prototype)

class Succeeded {
  declare readonly value: unknown

  constructor(value: unknown) {
    this.value = value
  }

  [Symbol.iterator](): unknown {
    return { value: this.value, done: true, next: returnSelf }
  }

  toJSON(): unknown {
    return { _id: "Exit", _tag: "Success", value: this.value }
  }

  toString(): string {
    return `Success(${format(this.value)})`
  }
}
Object.assign(Object.setPrototypeOf(Succeeded.prototype, effectPrototype), { _op: SUCCESS, _tag: "Success" })

class Failed {
  declare readonly cause: Cause<unknown>

  constructor(cause: Cause<unknown>) {
    this.cause = cause
  }

  toJSON(): unknown {
    return { _id: "Exit", _tag: "Failure", cause: this.cause }
  }

  toString(): string {
    return `Failure(${this.cause.toString()})`
  }
}
Object.assign(Object.setPrototypeOf(Failed.prototype, effectPrototype), { _op: FAILURE, _tag: "Failure" })

export function isEffect(value: unknown): value is Effect<unknown, unknown, unknown> {
  return (typeof value === "object" ? value !== null : typeof value === "function") &&
    "~effect/Effect" in (value as object)
}

export function succeed<A>(value: A): Exit<A> {
  return new Succeeded(value) as never
}

export function failWith<E>(cause: Cause<E>): Exit<never, E> {
  return new Failed(cause) as never
}

export function fail<E>(error: E): Exit<never, E> {
  return new Failed(failCause(error)) as never
}

export function die(defect: unknown): Exit<never> {
  return new Failed(dieCause(defect)) as never
}

export const unit: Exit<undefined> = succeed(undefined)

/** Runs the Effect that `make` gives for the services in force. */
export function defer<A, E, R>(make: (services: Services) => Effect<A, E, R>): Effect<A, E, R> {
  return new Deferred(make) as never
}

export function flatMap<A, E, R, B, E2, R2>(
  self: Effect<A, E, R>,
  next: (value: A) => Effect<B, E2, R2>
): Effect<B, E | E2, R | R2> {
  return new Instruction(CHAIN, self, next, failWith) as never
}

export function map<A, E, R, B>(self: Effect<A, E, R>, transform: (value: A) => B): Effect<B, E, R> {
  return new Instruction(CHAIN, self, (value: A) => new Succeeded(transform(value)), failWith) as never
}

export function matchCause<A, E, R, T extends AnyEffect, U extends AnyEffect>(
  self: Effect<A, E, R>,
  onSuccess: (value: A) => T,
  onFailure: (cause: Cause<E>) => U
): Effect<SuccessOf<T | U>, ErrorOf<T | U>, R | ServicesOf<T | U>> {
  return new Instruction(CHAIN, self, onSuccess, onFailure) as never
}

export function exit<A, E, R>(self: Effect<A, E, R>): Effect<Exit<A, E>, never, R> {
  return matchCause(self, (value) => succeed(succeed(value)), (cause) => succeed(failWith(cause)))
}

export function generate<Y extends AnyEffect, A>(
  body: () => Generator<Y, A, never>
): Effect<A, ErrorOf<Y>, ServicesOf<Y>> {
  return new Instruction(GENERATE, body, undefined, undefined) as never
}

/** Runs `self` with the services that `change` makes of those in force. */
export function withServices<A, E, R>(self: Effect<A, E, R>, change: (outer: Services) => Services): Effect<A, E, R> {
  return new Instruction(PROVIDE, self, change, undefined) as never
}

/** Waits for the promise that `start` gives, and goes on with the Effect that the matching callback makes. */
export function fromPromise<A, E>(
  start: () => PromiseLike<A>,
  onRejected: (reason: unknown) => Effect<never, E>
): Effect<A, E> {
  const register = (resume: (next: AnyEffect) => void): void => {
    const rejected = (reason: unknown): void => resume(defer(() => onRejected(reason)))
    try {
      start().then((value) => resume(succeed(value)), rejected)
    } catch (thrown) {
      rejected(thrown)
    }
  }
  return new Instruction(ASYNC, register, undefined, undefined) as never
}
