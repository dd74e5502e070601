// Keys, which name services. Keys with the same string are the same service.

import { checkOptions } from "./internal/function.ts"
import {
  makeKey,
  makeKeyClass,
  makeReference,
  type Reference as ReferenceKey,
  type Service as ServiceKey
} from "./internal/key.ts"

export type { Key } from "./internal/key.ts"
export type Service<Identifier, Shape> = ServiceKey<Identifier, Shape>
export type Reference<Shape> = ReferenceKey<Shape>

export declare namespace Service {
  type Shape<T> = T extends { readonly Service: infer S } ? S : never
  type Identifier<T> = T extends { readonly Identifier: infer I } ? I : never
}

export interface ServiceClass<Self, Id extends string, Shape> extends ServiceKey<Self, Shape> {
  new(_: never): { readonly key: Id; readonly Service: Shape }
  readonly key: Id
}

/** `Context.Service<Shape>("key")`, or `class X extends Context.Service<X, Shape>()("key") {}`. */
export function Service<Identifier, Shape = Identifier>(key: string): ServiceKey<Identifier, Shape>
export function Service<Self, Shape>(): <const Id extends string>(key: Id) => ServiceClass<Self, Id, Shape>
export function Service(key?: string, options?: object): unknown {
  checkOptions("Context.Service", options, [])
  return key === undefined ? serviceClass : makeKey(key)
}

function serviceClass(key: string, options?: object): unknown {
  checkOptions("Context.Service", options, [])
  return makeKeyClass(key)
}

/** A key that is never missing. */
export function Reference<Shape>(key: string, options: { readonly defaultValue: () => Shape }): ReferenceKey<Shape> {
  return makeReference(key, options.defaultValue)
}
