// Making Effects out of values, functions, generators and promises.

import { unsupported } from "../../../runtime/guard.ts"
import type { Option } from "../../Option.ts"
import type { Result } from "../../Result.ts"
import * as core from "../core.ts"
import type { AnyEffect, Effect, ErrorOf, ServicesOf } from "../core.ts"
import { NoSuchElementError, UnknownError } from "../errors.ts"
import type { AnyFunction } from "../function.ts"

export const succeed: <A>(value: A) => Effect<A> = core.succeed
export const fail: <E>(error: E) => Effect<never, E> = core.fail
export const die: (defect: unknown) => Effect<never> = core.die
export const voidEffect: Effect<void> = core.unit
export const undefinedEffect: Effect<undefined> = core.unit

export function sync<A>(compute: () => A): Effect<A> {
  return core.defer(() => core.succeed(compute()))
}

export function suspend<A, E, R>(make: () => Effect<A, E, R>): Effect<A, E, R> {
  return core.defer(() => make())
}

/** Runs a generator function, in which `yield*` runs an Effect and gives its value. */
export function gen<Y extends AnyEffect, A>(body: () => Generator<Y, A, never>): Effect<A, ErrorOf<Y>, ServicesOf<Y>>
export function gen(body: AnyFunction, second?: unknown): AnyEffect {
  if (second !== undefined) throw unsupported("Effect.gen with two arguments")
  return core.generate(body)
}

type Body<Args extends unknown[], Y, A> = (...args: Args) => Generator<Y, A, never>
type Made<Y, A> = Effect<A, ErrorOf<Y>, ServicesOf<Y>>
type Step<Args extends unknown[], From, To> = (self: From, ...args: Args) => To

/** Makes a function that returns an Effect out of a generator function; the steps are piped over that Effect. */
export interface Fn {
  <Args extends unknown[], Y extends AnyEffect, A>(body: Body<Args, Y, A>): (...args: Args) => Made<Y, A>
  <Args extends unknown[], T extends AnyEffect>(body: (...args: Args) => T): (...args: Args) => T
  <Args extends unknown[], Y extends AnyEffect, A, B>(
    body: Body<Args, Y, A>,
    b: Step<Args, Made<Y, A>, B>
  ): (...args: Args) => B
  <Args extends unknown[], Y extends AnyEffect, A, B, C>(
    body: Body<Args, Y, A>,
    b: Step<Args, Made<Y, A>, B>,
    c: Step<Args, B, C>
  ): (...args: Args) => C
  <Args extends unknown[], Y extends AnyEffect, A, B, C, D>(
    body: Body<Args, Y, A>,
    b: Step<Args, Made<Y, A>, B>,
    c: Step<Args, B, C>,
    d: Step<Args, C, D>
  ): (...args: Args) => D
  <Args extends unknown[], Y extends AnyEffect, A, B, C, D, E>(
    body: Body<Args, Y, A>,
    b: Step<Args, Made<Y, A>, B>,
    c: Step<Args, B, C>,
    d: Step<Args, C, D>,
    e: Step<Args, D, E>
  ): (...args: Args) => E
  <Args extends unknown[], Y extends AnyEffect, A, B, C, D, E, F>(
    body: Body<Args, Y, A>,
    b: Step<Args, Made<Y, A>, B>,
    c: Step<Args, B, C>,
    d: Step<Args, C, D>,
    e: Step<Args, D, E>,
    f: Step<Args, E, F>
  ): (...args: Args) => F
}

function makeFunction(body: AnyFunction, ...steps: AnyFunction[]): AnyFunction {
  if (typeof body !== "function") throw unsupported("Effect.fn with options before its body")
  return function(this: unknown, ...args: unknown[]) {
    let effect: unknown = core.defer(() => {
      const started = body.apply(this, args)
      return core.isEffect(started) ? started : core.generate(() => started)
    })
    for (let i = 0; i < steps.length; i++) effect = steps[i](effect, ...args)
    return effect
  }
}

export const fnUntraced: Fn = makeFunction

export const fn: Fn & ((name: string, spanOptions?: object) => Fn) = (first: any, ...steps: any[]): any =>
  typeof first === "string" ? makeFunction : makeFunction(first, ...steps)

interface Attempt<T, E> {
  readonly try: () => T
  readonly catch: (thrown: unknown) => E
}

function toAttempt<T>(name: string, given: (() => T) | Attempt<T, unknown>): Attempt<T, unknown> {
  if (typeof given !== "function") return given
  return { try: given, catch: (cause) => new UnknownError({ message: `An error occurred in ${name}`, cause }) }
}

/** An exception becomes a failure: what `catch` makes of it, or an `UnknownError`. */
export function attempt<A, E>(options: Attempt<A, E>): Effect<A, E>
export function attempt<A>(compute: () => A): Effect<A, UnknownError>
export function attempt(given: AnyFunction | Attempt<unknown, unknown>): AnyEffect {
  const options = toAttempt("Effect.try", given)
  return core.defer((): AnyEffect => {
    try {
      return core.succeed(options.try())
    } catch (thrown) {
      return core.fail(options.catch(thrown))
    }
  })
}

/** A rejection becomes a failure: what `catch` makes of it, or an `UnknownError`. */
export function tryPromise<A, E>(options: Attempt<PromiseLike<A>, E>): Effect<A, E>
export function tryPromise<A>(start: () => PromiseLike<A>): Effect<A, UnknownError>
export function tryPromise(given: AnyFunction | Attempt<PromiseLike<unknown>, unknown>): AnyEffect {
  const options = toAttempt("Effect.tryPromise", given)
  return core.fromPromise(options.try, (reason) => core.fail(options.catch(reason)))
}

/** A rejection is a defect. */
export function promise<A>(start: () => PromiseLike<A>): Effect<A> {
  return core.fromPromise(start, core.die)
}

export function fromOption<A>(option: Option<A>): Effect<A, NoSuchElementError>
export function fromOption(option: Option<unknown>, onNone?: unknown): AnyEffect {
  if (typeof option === "function" || typeof onNone === "function") {
    throw unsupported("Effect.fromOption with a function for the error")
  }
  return option._tag === "Some"
    ? core.succeed(option.value)
    : core.fail(new NoSuchElementError({ message: "Effect.fromOption: Option.none" }))
}

export function fromResult<A, E>(result: Result<A, E>): Effect<A, E> {
  return result._tag === "Success" ? core.succeed(result.success) : core.fail(result.failure)
}

export function fromNullishOr<A>(value: A): Effect<NonNullable<A>, NoSuchElementError> {
  return value === undefined || value === null
    ? core.fail(new NoSuchElementError({ message: undefined }))
    : core.succeed(value)
}

/** An Effect of an Effect that runs `self` at most once. */
export function cached<A, E, R>(self: Effect<A, E, R>): Effect<Effect<A, E, R>> {
  return sync(() => {
    let outcome: core.Exit<A, E> | undefined
    let waiting: ((outcome: core.Exit<A, E>) => void)[] | undefined
    return core.defer((): Effect<A, E, R> => {
      if (outcome !== undefined) return outcome
      if (waiting !== undefined) {
        const settled = new Promise<core.Exit<A, E>>((resolve) => waiting?.push(resolve))
        return core.flatMap(promise(() => settled), (shared) => shared)
      }
      waiting = []
      return core.flatMap(core.exit(self), (first) => {
        outcome = first
        for (const resolve of waiting ?? []) resolve(first)
        return first
      })
    })
  })
}
