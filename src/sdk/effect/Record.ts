// Functions over objects used as dictionaries. Callbacks get `(value, key)`.

import { dual } from "./internal/function.ts"

export type ReadonlyRecord<K extends string | symbol, A> = { readonly [P in K]: A }

export function keys<K extends string, A>(self: ReadonlyRecord<K, A>): K[] {
  return Object.keys(self) as K[]
}

export function values<K extends string, A>(self: ReadonlyRecord<K, A>): A[] {
  return Object.values(self)
}

export function toEntries<K extends string, A>(self: ReadonlyRecord<K, A>): [K, A][] {
  return Object.entries(self) as [K, A][]
}

export function fromEntries<Entry extends readonly [string | symbol, unknown]>(
  entries: Iterable<Entry>
): Record<string, Entry[1]> {
  return Object.fromEntries(entries)
}

export const map: {
  <K extends string, A, B>(transform: (value: A, key: NoInfer<K>) => B): (self: ReadonlyRecord<K, A>) => Record<K, B>
  <K extends string, A, B>(self: ReadonlyRecord<K, A>, transform: (value: A, key: NoInfer<K>) => B): Record<K, B>
} = dual(2, (self, transform) => fromEntries(toEntries(self).map(([key, value]) => [key, transform(value, key)])))

export const filter: {
  <K extends string, A, B extends A>(
    refinement: (value: A, key: K) => value is B
  ): (self: ReadonlyRecord<K, A>) => Record<string, B>
  <K extends string, A>(
    predicate: (value: NoInfer<A>, key: K) => boolean
  ): (self: ReadonlyRecord<K, A>) => Record<string, A>
  <K extends string, A, B extends A>(
    self: ReadonlyRecord<K, A>,
    refinement: (value: A, key: K) => value is B
  ): Record<string, B>
  <K extends string, A>(self: ReadonlyRecord<K, A>, predicate: (value: A, key: K) => boolean): Record<string, A>
} = dual(2, (self, predicate) => fromEntries(toEntries(self).filter(([key, value]) => predicate(value, key))))
