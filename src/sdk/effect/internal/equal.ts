// Structural equality, as `Array.dedupe` uses it.

import { URL } from "../../runtime/url.ts"
import { isRedacted, value as reveal } from "../Redacted.ts"

/** `open` holds the pairs being compared further up, which count as equal so that cycles end. */
export function equals(left: any, right: any, open: readonly (readonly [object, object])[] = []): boolean {
  if (left === right || Object.is(left, right)) return true
  if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) return false
  if (open.some(([a, b]) => a === left && b === right)) return true
  const same = (a: unknown, b: unknown): boolean => equals(a, b, [...open, [left, right]])
  if (isRedacted(left) || isRedacted(right)) {
    return isRedacted(left) && isRedacted(right) && same(reveal(left), reveal(right))
  }
  if ([Array, Date, RegExp, URL, Map, Set].some((type) => left instanceof type !== right instanceof type)) return false
  if (left instanceof Date) return Object.is(left.getTime(), right.getTime())
  if (left instanceof RegExp || left instanceof URL) return String(left) === String(right)
  if (left instanceof Map || left instanceof Set) {
    return left.size === right.size && [...left].every((entry) => [...right].some((other) => same(entry, other)))
  }
  const keys = Reflect.ownKeys(left).filter((key) => key !== "stack" || !(left instanceof Error))
  return Reflect.ownKeys(left).length === Reflect.ownKeys(right).length && same(left._tag, right._tag) &&
    keys.every((key) => Object.hasOwn(right, key) && same(left[key], right[key]))
}
