// Going on from a success, and running several Effects. They run in turn, whatever `concurrency` says.

import { none, type Option, some } from "../../Option.ts"
import * as core from "../core.ts"
import type { AnyEffect, Effect, ErrorOf, ServicesOf, SuccessOf } from "../core.ts"
import { NoSuchElementError } from "../errors.ts"
import { type AnyFunction, checkOptions, dual, dualWhen, setOwn } from "../function.ts"

export const map: {
  <A, B>(transform: (value: A) => B): <E, R>(self: Effect<A, E, R>) => Effect<B, E, R>
  <A, E, R, B>(self: Effect<A, E, R>, transform: (value: A) => B): Effect<B, E, R>
} = dual(2, core.map)

export const flatMap: {
  <A, T extends AnyEffect>(
    next: (value: A) => T
  ): <E, R>(self: Effect<A, E, R>) => Effect<SuccessOf<T>, E | ErrorOf<T>, R | ServicesOf<T>>
  <A, E, R, B, E2, R2>(self: Effect<A, E, R>, next: (value: A) => Effect<B, E2, R2>): Effect<B, E | E2, R | R2>
  <A, E, R, T extends AnyEffect>(
    self: Effect<A, E, R>,
    next: (value: A) => T
  ): Effect<SuccessOf<T>, E | ErrorOf<T>, R | ServicesOf<T>>
} = dual(2, core.flatMap)

export const as: {
  <B>(value: B): <A, E, R>(self: Effect<A, E, R>) => Effect<B, E, R>
  <A, E, R, B>(self: Effect<A, E, R>, value: B): Effect<B, E, R>
} = dual(2, (self, value) => core.flatMap(self, () => core.succeed(value)))

export function asVoid<A, E, R>(self: Effect<A, E, R>): Effect<void, E, R> {
  return core.flatMap(self, () => core.unit)
}

export function flatten<A, E, R, E2, R2>(self: Effect<Effect<A, E, R>, E2, R2>): Effect<A, E | E2, R | R2> {
  return core.flatMap(self, (inner) => inner)
}

type Next<A, T> = ((value: A) => T) | T

function follow(next: AnyEffect | AnyFunction, value: unknown): AnyEffect {
  return core.isEffect(next) ? next : (next as AnyFunction)(value)
}

export const andThen: {
  <A, T extends AnyEffect>(
    next: Next<A, T>
  ): <E, R>(self: Effect<A, E, R>) => Effect<SuccessOf<T>, E | ErrorOf<T>, R | ServicesOf<T>>
  <A, E, R, T extends AnyEffect>(
    self: Effect<A, E, R>,
    next: Next<A, T>
  ): Effect<SuccessOf<T>, E | ErrorOf<T>, R | ServicesOf<T>>
} = dual(2, (self, next) => core.flatMap(self, (value) => follow(next, value)))

/** Like `andThen`, but keeps the first value. */
export const tap: {
  <A, T extends AnyEffect>(
    next: Next<NoInfer<A>, T>
  ): <E, R>(self: Effect<A, E, R>) => Effect<A, E | ErrorOf<T>, R | ServicesOf<T>>
  <A, E, R, T extends AnyEffect>(
    self: Effect<A, E, R>,
    next: Next<NoInfer<A>, T>
  ): Effect<A, E | ErrorOf<T>, R | ServicesOf<T>>
} = dual(2, (self, next) => core.flatMap(self, (value) => core.map(follow(next, value), () => value)))

interface ZipOptions {
  readonly concurrent?: boolean | undefined
}

function zipBy(self: AnyEffect, that: AnyEffect, combine: AnyFunction): AnyEffect {
  return core.flatMap(self, (a) => core.map(that, (b) => combine(a, b)))
}

export const zip: {
  <B, E2, R2>(
    that: Effect<B, E2, R2>,
    options?: ZipOptions
  ): <A, E, R>(self: Effect<A, E, R>) => Effect<[A, B], E | E2, R | R2>
  <A, E, R, B, E2, R2>(
    self: Effect<A, E, R>,
    that: Effect<B, E2, R2>,
    options?: ZipOptions
  ): Effect<[A, B], E | E2, R | R2>
} = dualWhen((_, second) => core.isEffect(second), (self, that) => zipBy(self, that, (a, b) => [a, b]))

export const zipWith: {
  <A, B, E2, R2, C>(
    that: Effect<B, E2, R2>,
    combine: (a: A, b: B) => C,
    options?: ZipOptions
  ): <E, R>(self: Effect<A, E, R>) => Effect<C, E | E2, R | R2>
  <A, E, R, B, E2, R2, C>(
    self: Effect<A, E, R>,
    that: Effect<B, E2, R2>,
    combine: (a: A, b: B) => C,
    options?: ZipOptions
  ): Effect<C, E | E2, R | R2>
} = dualWhen((_, second) => core.isEffect(second), zipBy)

/** Runs `self` if `condition` gives true. */
export const when: {
  <E2, R2>(condition: Effect<boolean, E2, R2>): <A, E, R>(self: Effect<A, E, R>) => Effect<Option<A>, E | E2, R | R2>
  <A, E, R, E2, R2>(self: Effect<A, E, R>, condition: Effect<boolean, E2, R2>): Effect<Option<A>, E | E2, R | R2>
} = dual(
  2,
  (self, condition) => core.flatMap(condition, (holds) => holds ? core.map(self, some) : core.succeed(none()))
)

export const filterOrFail: {
  <A, B extends A, E2>(
    refinement: (value: A) => value is B,
    toError: (value: A) => E2
  ): <E, R>(self: Effect<A, E, R>) => Effect<B, E | E2, R>
  <A, E2>(
    predicate: (value: NoInfer<A>) => boolean,
    toError: (value: NoInfer<A>) => E2
  ): <E, R>(self: Effect<A, E, R>) => Effect<A, E | E2, R>
  <A, E, R, B extends A, E2>(
    self: Effect<A, E, R>,
    refinement: (value: A) => value is B,
    toError: (value: A) => E2
  ): Effect<B, E | E2, R>
  <A, E, R, E2>(
    self: Effect<A, E, R>,
    predicate: (value: A) => boolean,
    toError: (value: A) => E2
  ): Effect<A, E | E2, R>
} = dualWhen(
  core.isEffect,
  (self, predicate, toError = () => new NoSuchElementError({ message: undefined })) =>
    core.flatMap(self, (value): AnyEffect => predicate(value) ? core.succeed(value) : core.fail(toError(value)))
)

export interface Concurrency {
  readonly concurrency?: number | "unbounded" | "inherit" | undefined
}

interface Options<Discard> extends Concurrency {
  readonly discard?: Discard | undefined
}

const KNOWN_OPTIONS = ["concurrency", "discard"]

/** Runs `each` for the items in turn, and stops at the first failure. */
export function collect<A, B, E, R>(
  items: Iterable<A>,
  each: (item: A, index: number) => Effect<B, E, R>
): Effect<B[], E, R> {
  return core.defer(() => {
    const list: readonly A[] = Array.isArray(items) ? items : Array.from(items)
    const results: B[] = []
    const record = (value: B): Effect<B[], E, R> => {
      results.push(value)
      return proceed()
    }
    const proceed = (): Effect<B[], E, R> => {
      for (let i = results.length; i < list.length; i++) {
        const effect = each(list[i], i)
        if ((effect as { _op?: number } | undefined)?._op !== core.SUCCESS) return core.flatMap(effect, record)
        results.push((effect as core.Success<B>).value)
      }
      return core.succeed(results)
    }
    return proceed()
  })
}

type Collected<T, Discard> = Effect<Discard extends true ? void : SuccessOf<T>[], ErrorOf<T>, ServicesOf<T>>

const startsWithItems = (first: unknown): boolean => typeof first !== "function"

export const forEach: {
  <A, T extends AnyEffect, Discard extends boolean = false>(
    each: (item: A, index: number) => T,
    options?: Options<Discard>
  ): (items: Iterable<A>) => Collected<T, Discard>
  <A, B, E, R, Discard extends boolean = false>(
    items: Iterable<A>,
    each: (item: A, index: number) => Effect<B, E, R>,
    options?: Options<Discard>
  ): Effect<Discard extends true ? void : B[], E, R>
  <A, T extends AnyEffect, Discard extends boolean = false>(
    items: Iterable<A>,
    each: (item: A, index: number) => T,
    options?: Options<Discard>
  ): Collected<T, Discard>
} = dualWhen(startsWithItems, (items, each, options) => {
  checkOptions("Effect.forEach", options, KNOWN_OPTIONS)
  return options?.discard ? asVoid(collect(items, each)) : collect(items, each)
})

type Test<A, E, R> = (item: A, index: number) => Effect<boolean, E, R> | boolean

export const filter: {
  <A, E = never, R = never>(
    keep: Test<NoInfer<A>, E, R>,
    options?: Concurrency
  ): (items: Iterable<A>) => Effect<A[], E, R>
  <A, E = never, R = never>(items: Iterable<A>, keep: Test<A, E, R>, options?: Concurrency): Effect<A[], E, R>
} = dualWhen(startsWithItems, (items: Iterable<unknown>, keep, options) => {
  checkOptions("Effect.filter", options, ["concurrency"])
  const judge = (item: unknown, index: number): Effect<unknown[], unknown, unknown> => {
    const verdict = keep(item, index)
    return core.map(core.isEffect(verdict) ? verdict : core.succeed(verdict), (kept) => kept ? [item] : [])
  }
  return core.map(collect(items, judge), (kept) => kept.flat())
})

type Member<T> = T extends Iterable<infer Item> ? Item : T[keyof T]
type Values<T> = T extends readonly unknown[] ? { -readonly [K in keyof T]: SuccessOf<T[K]> }
  : T extends Iterable<infer Item> ? SuccessOf<Item>[]
  : { -readonly [K in keyof T]: SuccessOf<T[K]> }

/** An iterable of Effects gives an array, and a record gives a record. */
export function all<const T extends Iterable<AnyEffect> | Record<string, AnyEffect>, Discard extends boolean = false>(
  effects: T,
  options?: Options<Discard>
): Effect<Discard extends true ? void : Values<T>, ErrorOf<Member<T>>, ServicesOf<Member<T>>>
export function all(effects: Iterable<AnyEffect> | Record<string, AnyEffect>, options?: Options<boolean>): AnyEffect {
  checkOptions("Effect.all", options, KNOWN_OPTIONS)
  const gathered: AnyEffect = Symbol.iterator in effects
    ? collect(effects as Iterable<AnyEffect>, (effect) => effect)
    : allOfRecord(effects)
  return options?.discard ? asVoid(gathered) : gathered
}

function allOfRecord(effects: Record<string, AnyEffect>): AnyEffect {
  const keys = Object.keys(effects)
  return core.map(collect(keys, (key) => effects[key]), (values) => {
    const record = {}
    for (let i = 0; i < keys.length; i++) setOwn(record, keys[i], values[i])
    return record
  })
}
