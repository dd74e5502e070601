// Why an Effect did not succeed. A cause has several reasons when finalizers fail too.

import { format } from "./format.ts"

export type Reason<E> =
  | { readonly _tag: "Fail"; readonly error: E }
  | { readonly _tag: "Die"; readonly defect: unknown }

export class Cause<out E> {
  declare readonly reasons: readonly Reason<E>[]
  /** For a reason that is no `Error`, and so has no stack: an `Error` made where the reason arose. */
  declare readonly site: Error | undefined

  constructor(reasons: readonly Reason<E>[], site: Error | undefined) {
    this.reasons = reasons
    this.site = site
  }

  toJSON(): unknown {
    return { _id: "Cause", failures: this.reasons }
  }

  toString(): string {
    return `Cause([${this.reasons.map((reason) => `${reason._tag}(${format(valueOf(reason))})`).join(",")}])`
  }
}

export function valueOf(reason: Reason<unknown>): unknown {
  return reason._tag === "Fail" ? reason.error : reason.defect
}

export function failCause<E>(error: E): Cause<E> {
  return new Cause([{ _tag: "Fail", error }], error instanceof Error ? undefined : new Error())
}

export function dieCause(defect: unknown): Cause<never> {
  return new Cause([{ _tag: "Die", defect }], defect instanceof Error ? undefined : new Error())
}

export function combineCauses<E1, E2>(first: Cause<E1>, second: Cause<E2>): Cause<E1 | E2> {
  const added = second.reasons.filter((reason) =>
    !first.reasons.some((known) => known._tag === reason._tag && valueOf(known) === valueOf(reason))
  )
  return new Cause<E1 | E2>([...first.reasons, ...added], first.site)
}

export function firstFailure<E>(cause: Cause<E>): { readonly error: E } | undefined {
  return cause.reasons.find((reason) => reason._tag === "Fail")
}

export function firstDefect(cause: Cause<unknown>): { readonly defect: unknown } | undefined {
  return cause.reasons.find((reason) => reason._tag === "Die")
}

/** The first failure, or else the first defect. */
export function squash(cause: Cause<unknown>): unknown {
  const failure = firstFailure(cause)
  return failure === undefined ? firstDefect(cause)?.defect : failure.error
}
