// Base classes whose constructors copy their fields.

import { type AnyEffect, type Effect, fail, makeEffectPrototype } from "./internal/core.ts"
import { type Pipeable, pipeMethod, setOwn } from "./internal/function.ts"

/** An error that is also an Effect, which fails with the error itself. */
export interface YieldableError extends globalThis.Error, Pipeable {
  readonly "~effect/Effect": Effect<never, this>["~effect/Effect"]
  [Symbol.iterator](): Iterator<Effect<never, this>, never, any>
}

type Arguments<Fields> = {} extends Fields ? [fields?: Readonly<Omit<Fields, "_tag">>]
  : [fields: Readonly<Omit<Fields, "_tag">>]

type Constructor<Base> = new<Fields extends Record<string, any> = {}>(
  ...args: Arguments<Fields>
) => Base & Readonly<Fields>

function copyFields(target: object, fields: Record<string, unknown> | undefined): void {
  if (fields === undefined || fields === null || !Object.hasOwn(fields, "__proto__")) Object.assign(target, fields)
  else for (const key of Object.keys(fields)) setOwn(target as Record<string, unknown>, key, fields[key])
}

class DataError extends globalThis.Error {
  readonly #fields: object | undefined

  constructor(fields?: { message?: string; cause?: unknown }) {
    super(fields?.message, fields?.cause ? { cause: fields.cause } : undefined)
    copyFields(this, fields)
    this.#fields = fields
  }

  toJSON(): unknown {
    return { ...this.#fields, ...this }
  }

  _effect(): AnyEffect {
    return fail(this)
  }
}
makeEffectPrototype(DataError.prototype)

class DataClass {
  constructor(fields?: Record<string, unknown>) {
    copyFields(this, fields)
  }
}
Object.defineProperty(DataClass.prototype, "pipe", { value: pipeMethod, writable: true })

export const Error: Constructor<YieldableError> = DataError as never

export const Class: Constructor<Pipeable> = DataClass as never

/** `class Late extends Data.TaggedError("Late")<{ days: number }> {}` */
export function TaggedError<Tag extends string>(tag: Tag): Constructor<YieldableError & { readonly _tag: Tag }> {
  class Tagged extends DataError {
    readonly _tag = tag
  }
  Tagged.prototype.name = tag
  return Tagged as never
}

export function TaggedClass<Tag extends string>(tag: Tag): Constructor<Pipeable & { readonly _tag: Tag }> {
  return class extends DataClass {
    readonly _tag = tag
  } as never
}
