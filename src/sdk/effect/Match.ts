// Pattern matching. A pattern is a literal, a predicate, or an object of patterns; the first match wins.

import { type AnyFunction, type Pipeable, pipeMethod } from "./internal/function.ts"

/** `Left` is what no case has taken yet, and `Out` what the cases give. A `type` matcher ends in a function of `Input`. */
export interface Matcher<Kind extends "value" | "type", Input, Left, Out> extends Pipeable {
  readonly "~effect/Matcher": { readonly kind: Kind; readonly input: Input; readonly left: Left; readonly out: Out }
}

type Pattern<A> =
  | ((value: A) => boolean)
  | (A extends object ? { readonly [K in keyof A]?: Pattern<A[K]> } : unknown extends A ? Loose : A)
type Loose = string | number | boolean | bigint | null | undefined | { readonly [key: string]: Pattern<any> }

/** The values that a pattern can match, where a plain predicate stands for `Undecided`. */
type Fitting<P, Undecided> = P extends (value: any) => value is infer Guarded ? Guarded
  : P extends AnyFunction ? Undecided
  : P extends object ? { readonly [K in keyof P]: Fitting<P[K], Undecided> }
  : P
type Narrow<A, Fit> = A extends Fit ? A : Fit extends A ? Fit : A extends object ? Overlap<A, Fit> : never
type Overlap<A, Fit> = Fit extends object
  ? true extends
    { [K in keyof Fit]: K extends keyof A ? ([A[K] & Fit[K]] extends [never] ? true : false) : true }[keyof Fit] ? never
  : A & Fit
  : never
type Matched<A, P> = Narrow<A, Fitting<P, unknown>>
type Unmatched<A, P> = Exclude<A, Fitting<P, never>>

type AddCase<Kind extends "value" | "type", Input, Left, Out, P, Result> = (
  self: Matcher<Kind, Input, Left, Out>
) => Matcher<Kind, Input, Unmatched<Left, P>, Out | Result>

type Finished<Kind, Input, Out> = Kind extends "value" ? Out : (input: Input) => Out

interface Case {
  readonly test: (input: unknown) => boolean
  readonly handle: AnyFunction
}

interface State {
  /** The input of a `value` matcher. */
  readonly subject: readonly [unknown] | undefined
  readonly cases: readonly Case[]
  readonly pipe: AnyFunction
}

export function value<const Input>(input: Input): Matcher<"value", Input, Input, never> {
  return { subject: [input], cases: [], pipe: pipeMethod } satisfies State as never
}

export function type<Input>(): Matcher<"type", Input, Input, never> {
  return { subject: undefined, cases: [], pipe: pipeMethod } satisfies State as never
}

function matches(pattern: any, input: any): boolean {
  if (typeof pattern === "function") return pattern(input)
  if (typeof pattern !== "object" || pattern === null) return pattern === input
  if (Array.isArray(pattern)) {
    return Array.isArray(input) && pattern.every((inner, index) => matches(inner, input[index]))
  }
  return typeof input === "object" && input !== null &&
    Object.keys(pattern).every((key) => key in input && matches(pattern[key], input[key]))
}

function addCase(patterns: readonly unknown[], handle: AnyFunction): AnyFunction {
  const test = (input: unknown): boolean => patterns.some((pattern) => matches(pattern, input))
  return (self: State): State => ({ ...self, cases: [...self.cases, { test, handle }] })
}

export function when<Kind extends "value" | "type", Input, Left, Out, const P extends Pattern<Left>, Result>(
  pattern: P,
  handle: (input: Matched<Left, P>) => Result
): AddCase<Kind, Input, Left, Out, P, Result> {
  return addCase([pattern], handle)
}

/** Several patterns, then the handler. */
export function whenOr<
  Kind extends "value" | "type",
  Input,
  Left,
  Out,
  const P extends readonly Pattern<Left>[],
  Result
>(
  ...args: [...patterns: P, handle: (input: Matched<Left, P[number]>) => Result]
): AddCase<Kind, Input, Left, Out, P[number], Result> {
  return addCase(args.slice(0, -1), args.at(-1) as AnyFunction)
}

type TagOf<A> = A extends { readonly _tag: infer Tag extends string } ? Tag : never

/** One or more values of `_tag`, then the handler. */
export function tag<Kind extends "value" | "type", Input, Left, Out, Tag extends TagOf<Left>, Result>(
  ...args: [first: Tag, ...others: Tag[], handle: (input: Extract<Left, { readonly _tag: Tag }>) => Result]
): AddCase<Kind, Input, Left, Out, { readonly _tag: Tag }, Result> {
  return addCase(args.slice(0, -1).map((_tag) => ({ _tag })), args.at(-1) as AnyFunction)
}

function finish(self: object, fallback: AnyFunction): any {
  const { subject, cases } = self as State
  const choose = (input: unknown): unknown => (cases.find(({ test }) => test(input))?.handle ?? fallback)(input)
  return subject === undefined ? choose : choose(subject[0])
}

export function orElse<Left, Result>(
  fallback: (input: Left) => Result
): <Kind extends "value" | "type", Input, Out>(
  self: Matcher<Kind, Input, Left, Out>
) => Finished<Kind, Input, Out | Result> {
  return (self) => finish(self, fallback)
}

/** Throws if no case matches. */
export function exhaustive<Kind extends "value" | "type", Input, Out>(
  self: Matcher<Kind, Input, never, Out>
): Finished<Kind, Input, Out> {
  return finish(self, () => {
    throw new Error("Match.exhaustive: no case matches the value")
  })
}

export const string = (input: unknown): input is string => typeof input === "string"
export const number = (input: unknown): input is number => typeof input === "number"
export const boolean = (input: unknown): input is boolean => typeof input === "boolean"
