// Going on from a failure. Only `catchDefect`, `catchCause` and `exit` see defects.

import { none, type Option, some } from "../../Option.ts"
import * as Result from "../../Result.ts"
import { Cause, firstDefect, firstFailure } from "../cause.ts"
import * as core from "../core.ts"
import type { AnyEffect, Effect, ErrorOf, ServicesOf, SuccessOf } from "../core.ts"
import { type AnyFunction, checkOptions, dual, dualWhen, refuseArgument } from "../function.ts"

function handle(
  self: AnyEffect,
  onSuccess: AnyFunction,
  onFailure: (error: any, cause: Cause<unknown>) => AnyEffect
): AnyEffect {
  return core.matchCause(self, onSuccess, (cause) => {
    const failure = firstFailure(cause)
    return failure === undefined ? core.failWith(cause) : onFailure(failure.error, cause)
  })
}

function recover(self: AnyEffect, handler: AnyFunction): AnyEffect {
  return handle(self, core.succeed, (error) => handler(error))
}

function recoverIf(self: AnyEffect, applies: AnyFunction, handler: AnyFunction): AnyEffect {
  return handle(self, core.succeed, (error, cause) => applies(error) ? handler(error) : core.failWith(cause))
}

/** `Effect<A, E, R>`, with the handler's Effect `T` as another way to end. */
type Or<A, E, R, T> = Effect<A | SuccessOf<T>, E | ErrorOf<T>, R | ServicesOf<T>>

export const catchFailure: {
  <E, T extends AnyEffect>(handler: (error: E) => T): <A, R>(self: Effect<A, E, R>) => Or<A, never, R, T>
  <A, E, R, T extends AnyEffect>(self: Effect<A, E, R>, handler: (error: E) => T): Or<A, never, R, T>
} = dual(2, recover)

export const catchIf: {
  <E, Caught extends E, T extends AnyEffect>(
    refinement: (error: E) => error is Caught,
    handler: (error: Caught) => T
  ): <A, R>(self: Effect<A, E, R>) => Or<A, Exclude<E, Caught>, R, T>
  <E, T extends AnyEffect>(
    predicate: (error: NoInfer<E>) => boolean,
    handler: (error: NoInfer<E>) => T
  ): <A, R>(self: Effect<A, E, R>) => Or<A, E, R, T>
  <A, E, R, Caught extends E, T extends AnyEffect>(
    self: Effect<A, E, R>,
    refinement: (error: E) => error is Caught,
    handler: (error: Caught) => T
  ): Or<A, Exclude<E, Caught>, R, T>
  <A, E, R, T extends AnyEffect>(
    self: Effect<A, E, R>,
    predicate: (error: E) => boolean,
    handler: (error: E) => T
  ): Or<A, E, R, T>
} = dualWhen(core.isEffect, (self, predicate, handler, orElse) => {
  refuseArgument("The orElse argument of Effect.catchIf", orElse)
  return recoverIf(self, predicate, handler)
})

type TagOf<E> = E extends { readonly _tag: infer Tag extends string } ? Tag : never
type WithTag<E, Tag> = Extract<E, { readonly _tag: Tag }>
type WithoutTag<E, Tag> = Exclude<E, { readonly _tag: Tag }>

export const catchTag: {
  <E, const Tag extends TagOf<E>, T extends AnyEffect>(
    tag: Tag | readonly Tag[],
    handler: (error: WithTag<E, Tag>) => T
  ): <A, R>(self: Effect<A, E, R>) => Or<A, WithoutTag<E, Tag>, R, T>
  <A, E, R, const Tag extends TagOf<E>, T extends AnyEffect>(
    self: Effect<A, E, R>,
    tag: Tag | readonly Tag[],
    handler: (error: WithTag<E, Tag>) => T
  ): Or<A, WithoutTag<E, Tag>, R, T>
} = dualWhen(core.isEffect, (self, tag, handler, orElse) => {
  refuseArgument("The orElse argument of Effect.catchTag", orElse)
  const tags: readonly unknown[] = Array.isArray(tag) ? tag : [tag]
  return recoverIf(self, (error) => tags.includes(error?._tag), handler)
})

type Handlers<E> = { readonly [Tag in TagOf<E>]?: (error: WithTag<E, Tag>) => AnyEffect }
type Handled<Cases> = { [Tag in keyof Cases]: Cases[Tag] extends (error: never) => infer T ? T : never }[keyof Cases]

export const catchTags: {
  <E, Cases extends Handlers<E>>(
    cases: Cases
  ): <A, R>(self: Effect<A, E, R>) => Or<A, WithoutTag<E, keyof Cases>, R, Handled<Cases>>
  <A, E, R, Cases extends Handlers<E>>(
    self: Effect<A, E, R>,
    cases: Cases
  ): Or<A, WithoutTag<E, keyof Cases>, R, Handled<Cases>>
} = dualWhen(core.isEffect, (self, cases, orElse) => {
  refuseArgument("The orElse argument of Effect.catchTags", orElse)
  return recoverIf(
    self,
    (error) => typeof error?._tag === "string" && Object.hasOwn(cases, error._tag),
    (error) => cases[error._tag](error)
  )
})

export const catchDefect: {
  <T extends AnyEffect>(handler: (defect: unknown) => T): <A, E, R>(self: Effect<A, E, R>) => Or<A, E, R, T>
  <A, E, R, T extends AnyEffect>(self: Effect<A, E, R>, handler: (defect: unknown) => T): Or<A, E, R, T>
} = dual(2, (self, handler) =>
  core.matchCause(self, core.succeed, (cause) => {
    const found = firstDefect(cause)
    return found === undefined ? core.failWith(cause) : handler(found.defect)
  }))

export const catchCause: {
  <E, T extends AnyEffect>(handler: (cause: Cause<E>) => T): <A, R>(self: Effect<A, E, R>) => Or<A, never, R, T>
  <A, E, R, T extends AnyEffect>(self: Effect<A, E, R>, handler: (cause: Cause<E>) => T): Or<A, never, R, T>
} = dual(2, (self, handler) => core.matchCause(self, core.succeed, handler))

export const mapError: {
  <E, E2>(transform: (error: E) => E2): <A, R>(self: Effect<A, E, R>) => Effect<A, E2, R>
  <A, E, R, E2>(self: Effect<A, E, R>, transform: (error: E) => E2): Effect<A, E2, R>
} = dual(2, (self, transform) => handle(self, core.succeed, (error) => core.fail(transform(error))))

export const tapError: {
  <E, T extends AnyEffect>(
    observe: (error: NoInfer<E>) => T
  ): <A, R>(self: Effect<A, E, R>) => Effect<A, E | ErrorOf<T>, R | ServicesOf<T>>
  <A, E, R, T extends AnyEffect>(
    self: Effect<A, E, R>,
    observe: (error: E) => T
  ): Effect<A, E | ErrorOf<T>, R | ServicesOf<T>>
} = dual(
  2,
  (self, observe) =>
    handle(self, core.succeed, (error, cause) => core.flatMap(observe(error), () => core.failWith(cause)))
)

export const orElseSucceed: {
  <B>(fallback: () => B): <A, E, R>(self: Effect<A, E, R>) => Effect<A | B, never, R>
  <A, E, R, B>(self: Effect<A, E, R>, fallback: () => B): Effect<A | B, never, R>
} = dual(2, (self, fallback) => handle(self, core.succeed, () => core.succeed(fallback())))

/** Turns a failure into a defect. */
export function orDie<A, E, R>(self: Effect<A, E, R>): Effect<A, never, R> {
  return handle(
    self,
    core.succeed,
    (error, cause) => core.failWith(new Cause([{ _tag: "Die", defect: error }], cause.site))
  ) as never
}

/** Discards the value or the failure. */
export function ignore<A, E, R>(self: Effect<A, E, R>): Effect<void, never, R>
export function ignore(self: AnyEffect | undefined, options?: object): unknown {
  checkOptions("Effect.ignore", core.isEffect(self) ? options : self, [])
  return core.isEffect(self) ? handle(self, () => core.unit, () => core.unit) : ignore
}

export function flip<A, E, R>(self: Effect<A, E, R>): Effect<E, A, R> {
  return handle(self, core.fail, core.succeed)
}

export function option<A, E, R>(self: Effect<A, E, R>): Effect<Option<A>, never, R> {
  return match(self, { onSuccess: some, onFailure: () => none<A>() })
}

export function result<A, E, R>(self: Effect<A, E, R>): Effect<Result.Result<A, E>, never, R> {
  return match(self, { onSuccess: Result.succeed, onFailure: Result.fail })
}

interface Cases<A, E, B, C> {
  readonly onFailure: (error: E) => B
  readonly onSuccess: (value: A) => C
}

export const match: {
  <A, E, B, C>(cases: Cases<A, E, B, C>): <R>(self: Effect<A, E, R>) => Effect<B | C, never, R>
  <A, E, R, B, C>(self: Effect<A, E, R>, cases: Cases<A, E, B, C>): Effect<B | C, never, R>
} = dual(
  2,
  (self, cases) =>
    handle(self, (value) => core.succeed(cases.onSuccess(value)), (error) => core.succeed(cases.onFailure(error)))
)

export const matchEffect: {
  <A, E, T extends AnyEffect, U extends AnyEffect>(
    cases: Cases<A, E, T, U>
  ): <R>(self: Effect<A, E, R>) => Or<never, never, R, T | U>
  <A, E, R, T extends AnyEffect, U extends AnyEffect>(
    self: Effect<A, E, R>,
    cases: Cases<A, E, T, U>
  ): Or<never, never, R, T | U>
} = dual(2, (self, cases) => handle(self, cases.onSuccess, (error) => cases.onFailure(error)))
