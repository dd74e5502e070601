// The global `structuredClone`.

import { setOwn } from "../effect/internal/function.ts"
import { namedError } from "./errors.ts"
import { unsupported } from "./guard.ts"
import { URL } from "./url.ts"

export function structuredClone<T>(value: T): T
export function structuredClone(value: unknown, options?: { readonly transfer?: unknown }): unknown {
  if (options?.transfer !== undefined) throw unsupported('The option "transfer" of structuredClone')
  return clone(value, new Map())
}

function refuse(what: string): Error {
  return namedError("DataCloneError", `${what} could not be cloned.`)
}

/** `copies` keeps shared and circular references as they are. */
function clone(value: unknown, copies: Map<object, unknown>): unknown {
  if (typeof value === "function" || typeof value === "symbol") throw refuse(`A ${typeof value}`)
  if (typeof value !== "object" || value === null) return value
  if (copies.has(value)) return copies.get(value)
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  const special = isPlain ? undefined : cloneBuiltIn(value, copies)
  const copy = special ?? (Array.isArray(value) ? Object.assign([], { length: value.length }) : {})
  copies.set(value, copy)
  if (special === undefined) {
    for (const [key, member] of Object.entries(value)) {
      setOwn(copy as Record<string, unknown>, key, clone(member, copies))
    }
  }
  return copy
}

/** `undefined` for an instance of any other class, which becomes a plain object. */
function cloneBuiltIn(value: object, copies: Map<object, unknown>): object | undefined {
  if (value instanceof Date) return new Date(value.getTime())
  if (value instanceof RegExp) return new RegExp(value.source, value.flags)
  if (value instanceof ArrayBuffer) return value.slice(0)
  if (ArrayBuffer.isView(value)) return cloneView(value, clone(value.buffer, copies) as ArrayBuffer)
  if (value instanceof Map || value instanceof Set) return cloneCollection(value, copies)
  if (value instanceof Error) return cloneError(value, copies)
  if ([Boolean, Number, String, BigInt].some((box) => value instanceof box)) return Object(value.valueOf())
  const opaque = [Promise, WeakMap, WeakSet, WeakRef, URL].find((type) => value instanceof type)
  if (opaque !== undefined) throw refuse(`A ${opaque.name}`)
  return undefined
}

function cloneView(view: ArrayBufferView, buffer: ArrayBuffer): object {
  const View = Reflect.get(globalThis, Reflect.get(view, Symbol.toStringTag))
  return new View(buffer, view.byteOffset, view instanceof DataView ? view.byteLength : (view as Uint8Array).length)
}

function cloneCollection(collection: Map<unknown, unknown> | Set<unknown>, copies: Map<object, unknown>): object {
  const copy = collection instanceof Map ? new Map() : new Set()
  copies.set(collection, copy)
  for (const [key, member] of collection.entries()) {
    if (copy instanceof Map) copy.set(clone(key, copies), clone(member, copies))
    else copy.add(clone(member, copies))
  }
  return copy
}

function cloneError(error: Error, copies: Map<object, unknown>): Error {
  const Type =
    [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].find(({ name }) => name === error.name) ??
      Error
  const copy = new Type(error.message)
  copies.set(error, copy)
  if (Object.hasOwn(error, "cause")) {
    Object.defineProperty(copy, "cause", { value: clone(error.cause, copies), writable: true, configurable: true })
  }
  return copy
}
