// A value that may be absent.

import { format } from "./internal/format.ts"
import { dual, type Pipeable, pipeMethod } from "./internal/function.ts"

export interface Some<out A> extends Pipeable {
  readonly _tag: "Some"
  readonly value: A
}

export interface None<out _A = never> extends Pipeable {
  readonly _tag: "None"
}

export type Option<A> = Some<A> | None<A>

class Present {
  declare readonly value: unknown

  constructor(value: unknown) {
    this.value = value
  }

  toJSON(): unknown {
    return { _id: "Option", _tag: "Some", value: this.value }
  }

  toString(): string {
    return `some(${format(this.value)})`
  }
}
Object.assign(Present.prototype, { _tag: "Some", pipe: pipeMethod })

const absent: Option<never> = Object.create({
  _tag: "None",
  pipe: pipeMethod,
  toJSON: () => ({ _id: "Option", _tag: "None" }),
  toString: () => "none()"
})

export function some<A>(value: A): Option<A> {
  return new Present(value) as never
}

export function none<A = never>(): Option<A> {
  return absent
}

export function isOption(value: unknown): value is Option<unknown> {
  return value === absent || value instanceof Present
}

export function isSome<A>(self: Option<A>): self is Some<A> {
  return self._tag === "Some"
}

export function isNone<A>(self: Option<A>): self is None<A> {
  return self._tag === "None"
}

export function fromNullishOr<A>(value: A): Option<NonNullable<A>> {
  return value === undefined || value === null ? absent : some(value)
}

export function fromUndefinedOr<A>(value: A): Option<Exclude<A, undefined>> {
  return value === undefined ? absent : some(value as Exclude<A, undefined>)
}

export const map: {
  <A, B>(transform: (value: A) => B): (self: Option<A>) => Option<B>
  <A, B>(self: Option<A>, transform: (value: A) => B): Option<B>
} = dual(2, (self, transform) => isSome(self) ? some(transform(self.value)) : absent)

export const flatMap: {
  <A, B>(next: (value: A) => Option<B>): (self: Option<A>) => Option<B>
  <A, B>(self: Option<A>, next: (value: A) => Option<B>): Option<B>
} = dual(2, (self, next) => isSome(self) ? next(self.value) : absent)

export const filter: {
  <A, B extends A>(refinement: (value: A) => value is B): (self: Option<A>) => Option<B>
  <A>(predicate: (value: NoInfer<A>) => boolean): (self: Option<A>) => Option<A>
  <A, B extends A>(self: Option<A>, refinement: (value: A) => value is B): Option<B>
  <A>(self: Option<A>, predicate: (value: A) => boolean): Option<A>
} = dual(2, (self, predicate) => isSome(self) && predicate(self.value) ? self : absent)

export const match: {
  <A, B, C = B>(cases: { readonly onNone: () => B; readonly onSome: (value: A) => C }): (self: Option<A>) => B | C
  <A, B, C = B>(self: Option<A>, cases: { readonly onNone: () => B; readonly onSome: (value: A) => C }): B | C
} = dual(2, (self, cases) => isSome(self) ? cases.onSome(self.value) : cases.onNone())

export const orElse: {
  <B>(fallback: () => Option<B>): <A>(self: Option<A>) => Option<A | B>
  <A, B>(self: Option<A>, fallback: () => Option<B>): Option<A | B>
} = dual(2, (self, fallback) => isSome(self) ? self : fallback())

export const getOrElse: {
  <B>(fallback: () => B): <A>(self: Option<A>) => A | B
  <A, B>(self: Option<A>, fallback: () => B): A | B
} = dual(2, (self, fallback) => isSome(self) ? self.value : fallback())

export function getOrUndefined<A>(self: Option<A>): A | undefined {
  return isSome(self) ? self.value : undefined
}

export function getOrNull<A>(self: Option<A>): A | null {
  return isSome(self) ? self.value : null
}

export function getOrThrow<A>(self: Option<A>): A {
  if (isSome(self)) return self.value
  throw new Error("getOrThrow called on a None")
}

export function toArray<A>(self: Option<A>): A[] {
  return isSome(self) ? [self.value] : []
}
