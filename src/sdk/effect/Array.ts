// Functions over arrays.

import { equals } from "./internal/equal.ts"
import { dual, setOwn } from "./internal/function.ts"

export type NonEmptyArray<A> = [A, ...A[]]
export type NonEmptyReadonlyArray<A> = readonly [A, ...A[]]

export const isArray: {
  (value: unknown): value is unknown[]
  <T>(value: T): value is Extract<T, readonly unknown[]>
} = Array.isArray as never

export function fromIterable<A>(items: Iterable<A>): A[] {
  return Array.isArray(items) ? items : Array.from(items)
}

/** At least one element, whatever `count` is. */
export const makeBy: {
  <A>(make: (index: number) => A): (count: number) => NonEmptyArray<A>
  <A>(count: number, make: (index: number) => A): NonEmptyArray<A>
} = dual(2, (count, make) => Array.from({ length: Math.max(1, Math.floor(count)) }, (_, index) => make(index)))

/** Includes both ends. */
export function range(start: number, end: number): NonEmptyArray<number> {
  return start <= end ? makeBy(end - start + 1, (index) => start + index) : [start]
}

export const map: {
  <A, B>(transform: (item: A, index: number) => B): (self: readonly A[]) => B[]
  <A, B>(self: readonly A[], transform: (item: A, index: number) => B): B[]
} = dual(2, (self, transform) => self.map(transform))

export const flatMap: {
  <A, B>(expand: (item: A, index: number) => readonly B[]): (self: readonly A[]) => B[]
  <A, B>(self: readonly A[], expand: (item: A, index: number) => readonly B[]): B[]
} = dual(2, (self: unknown[], expand) => self.flatMap((item, index) => expand(item, index)))

export const filter: {
  <A, B extends A>(refinement: (item: A, index: number) => item is B): (self: Iterable<A>) => B[]
  <A>(predicate: (item: NoInfer<A>, index: number) => boolean): (self: Iterable<A>) => A[]
  <A, B extends A>(self: Iterable<A>, refinement: (item: A, index: number) => item is B): B[]
  <A>(self: Iterable<A>, predicate: (item: A, index: number) => boolean): A[]
} = dual(2, (self, predicate) => fromIterable(self).filter((item, index) => predicate(item, index)))

/** Keeps the first of the elements that are structurally equal. */
export function dedupe<A>(self: Iterable<A>): A[] {
  const objects: A[] = []
  return [...new Set(self)].filter((item) => {
    if (typeof item !== "object" || item === null) return true
    return !objects.some((kept) => equals(kept, item)) && objects.push(item) > 0
  })
}

export const groupBy: {
  <A>(keyOf: (item: A) => string): (self: Iterable<A>) => Record<string, NonEmptyArray<A>>
  <A>(self: Iterable<A>, keyOf: (item: A) => string): Record<string, NonEmptyArray<A>>
} = dual(2, (self, keyOf) => {
  const groups: Record<string, unknown[]> = {}
  for (const item of self) {
    const key = keyOf(item)
    if (Object.hasOwn(groups, key)) groups[key].push(item)
    else setOwn(groups, key, [item])
  }
  return groups
})
