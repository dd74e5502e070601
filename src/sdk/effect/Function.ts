// Function composition.

import { type AnyFunction, applyAll, type Flow, type Pipe } from "./internal/function.ts"

export type LazyArg<A> = () => A

/** Passes a value through functions, left to right. */
export const pipe: Pipe = (value: unknown, ...functions: AnyFunction[]) => applyAll(value, functions)

/** Composes functions, left to right. The first may take several arguments. */
export const flow: Flow = (first: AnyFunction, ...rest: AnyFunction[]) => (...args: unknown[]) =>
  applyAll(first(...args), rest)

export function identity<A>(value: A): A {
  return value
}
