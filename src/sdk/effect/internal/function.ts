// The calling conventions that every module shares: `pipe`, the two call styles, and option checks.

import { unsupported } from "../../runtime/guard.ts"

export type { Flow, Pipe, Pipeable } from "./pipe-types.ts"

export type AnyFunction = (...args: any[]) => any

/** Spells out an intersection or mapped type, so that an editor shows its members. */
export type Simplify<A> = { [K in keyof A]: A[K] } & {}

export function applyAll(value: unknown, functions: ArrayLike<AnyFunction>): any {
  for (let i = 0; i < functions.length; i++) value = functions[i](value)
  return value
}

/** The `pipe` method of every `Pipeable`. */
export function pipeMethod(this: unknown, ...functions: AnyFunction[]): any {
  return applyAll(this, functions)
}

/** Lets `body(self, ...rest)` also be called as `f(...rest)(self)`, told apart by the number of arguments. */
export function dual<F>(arity: 2 | 3, body: AnyFunction): F {
  return function(a: unknown, b: unknown, c: unknown, d: unknown) {
    return arguments.length >= arity ? body(a, b, c, d) : (self: unknown) => body(self, a, b, c)
  } as F
}

/** `dual` for a function with optional arguments, where only the arguments themselves tell the styles apart. */
export function dualWhen<F>(startsWithSelf: (first: any, second: any) => boolean, body: AnyFunction): F {
  return ((a: unknown, b: unknown, c: unknown, d: unknown) =>
    startsWithSelf(a, b) ? body(a, b, c, d) : (self: unknown) => body(self, a, b, c)) as F
}

/** Throws for an option outside `known`: ignoring it could give other output than the real package does. */
export function checkOptions(name: string, options: object | undefined, known: readonly string[]): void {
  if (options === undefined) return
  for (const key in options) {
    if (!known.includes(key) && (options as Record<string, unknown>)[key] !== undefined) {
      throw unsupported(`The option "${key}" of ${name}`)
    }
  }
}

/** Throws if an argument that only the real package understands was given. */
export function refuseArgument(description: string, value: unknown): void {
  if (value !== undefined) throw unsupported(description)
}

/** Sets an own property, also one named `__proto__`. */
export function setOwn(target: Record<PropertyKey, unknown>, key: PropertyKey, value: unknown): void {
  if (key === "__proto__") {
    Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true })
  } else target[key] = value
}
