// A value that does not show in text, JSON or YAML.

import { type Pipeable, pipeMethod } from "./internal/function.ts"

export interface Redacted<out A = string> extends Pipeable {
  readonly "~effect/Redacted": () => A
  readonly label: string | undefined
}

const values = new WeakMap<object, unknown>()

function mask(this: Redacted<unknown>): string {
  return this.label === undefined ? "<redacted>" : `<redacted:${this.label}>`
}

const prototype = { label: undefined, pipe: pipeMethod, toString: mask, toJSON: mask }

export function make<A>(secret: A, options?: { readonly label?: string | undefined }): Redacted<A> {
  const redacted = Object.create(prototype)
  if (options?.label) redacted.label = options.label
  values.set(redacted, secret)
  return redacted
}

export function value<A>(self: Redacted<A>): A {
  if (!values.has(self)) throw new Error("Unable to get redacted value")
  return values.get(self) as A
}

export function isRedacted(candidate: unknown): candidate is Redacted<unknown> {
  return values.has(candidate as object)
}
