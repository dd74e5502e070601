// Conditions on decoded values, for `schema.check(...)`.

import type { Annotations, Check, Issue } from "./node.ts"

type Complaint = string | { readonly path: readonly PropertyKey[]; readonly issue: string }
type Verdict = boolean | undefined | Complaint | readonly Complaint[]

/** Passes on `true` or `undefined`, and fails on `false` or a message. */
export function makeFilter<T>(judge: (value: T) => Verdict, annotations: Annotations = {}): Check<T> {
  const toIssue = (complaint: Complaint): Issue =>
    typeof complaint === "string"
      ? { path: [], message: complaint }
      : { path: complaint.path, message: complaint.issue }
  const test = (value: T): readonly Issue[] | boolean => {
    const verdict = judge(value) ?? true
    if (typeof verdict === "boolean") return verdict
    const issues = [verdict].flat().map(toIssue)
    return issues.length === 0 || issues
  }
  return { test, annotations }
}

export function expecting<T>(expected: string, test: (value: T) => boolean, annotations?: Annotations): Check<T> {
  return { test, annotations: { expected, ...annotations } }
}

export function isPattern(pattern: RegExp, annotations?: Annotations): Check<string> {
  return expecting(`a string matching the RegExp ${pattern.source}`, (text) => text.search(pattern) !== -1, annotations)
}

export function isStartsWith(prefix: string, annotations?: Annotations): Check<string> {
  return expecting(`a string starting with ${JSON.stringify(prefix)}`, (text) => text.startsWith(prefix), annotations)
}

export function isEndsWith(suffix: string, annotations?: Annotations): Check<string> {
  return expecting(`a string ending with ${JSON.stringify(suffix)}`, (text) => text.endsWith(suffix), annotations)
}

interface Sized {
  readonly length: number
}

export function isMinLength(length: number, annotations?: Annotations): Check<Sized> {
  const least = Math.max(0, Math.floor(length))
  return expecting(`a value with a length of at least ${least}`, (value) => value.length >= least, annotations)
}

export function isMaxLength(length: number, annotations?: Annotations): Check<Sized> {
  const most = Math.max(0, Math.floor(length))
  return expecting(`a value with a length of at most ${most}`, (value) => value.length <= most, annotations)
}

export function isNonEmpty(annotations?: Annotations): Check<Sized> {
  return isMinLength(1, annotations)
}

export function isInt(annotations?: Annotations): Check<number> {
  return expecting("an integer", Number.isSafeInteger, annotations)
}

// In the comparisons, NaN is less than every number.

export function isGreaterThan(bound: number, annotations?: Annotations): Check<number> {
  return expecting(`a value greater than ${bound}`, (value) => value > bound, annotations)
}

export function isGreaterThanOrEqualTo(bound: number, annotations?: Annotations): Check<number> {
  return expecting(`a value greater than or equal to ${bound}`, (value) => value >= bound, annotations)
}

export function isLessThan(bound: number, annotations?: Annotations): Check<number> {
  return expecting(`a value less than ${bound}`, (value) => !(value >= bound), annotations)
}

export function isLessThanOrEqualTo(bound: number, annotations?: Annotations): Check<number> {
  return expecting(`a value less than or equal to ${bound}`, (value) => !(value > bound), annotations)
}

interface Bounds {
  readonly minimum: number
  readonly maximum: number
  readonly exclusiveMinimum?: boolean | undefined
  readonly exclusiveMaximum?: boolean | undefined
}

/** Both ends are included unless stated. */
export function isBetween(bounds: Bounds, annotations?: Annotations): Check<number> {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = bounds
  const end = (bound: number, excluded: boolean | undefined): string => excluded ? `${bound} (excluded)` : `${bound}`
  return expecting(
    `a value between ${end(minimum, exclusiveMinimum)} and ${end(maximum, exclusiveMaximum)}`,
    (value) =>
      (exclusiveMinimum ? value > minimum : value >= minimum) &&
      (exclusiveMaximum ? value < maximum : value <= maximum),
    annotations
  )
}
