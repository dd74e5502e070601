// Turns whatever project code threw or failed with into plain text for the error report.

import { originOf } from "./origins.ts"

export interface Description {
  readonly tag: string
  readonly message: string
  readonly fields: ReadonlyArray<readonly [string, string]>
  readonly stack: string
  /** The object by which the host can tell whether the error is one of its own. */
  readonly origin: unknown
  readonly cause: Description | undefined
}

/** A failure, with what the driver knows about where it arose. */
export class Located {
  readonly thrown: unknown
  /** For a value that has no stack of its own. */
  readonly stack: string | undefined
  readonly app: string | undefined

  constructor(thrown: unknown, stack: string | undefined, app: string | undefined) {
    this.thrown = thrown
    this.stack = stack
    this.app = app
  }
}

const MAX_CAUSES = 16
const MAX_FIELD_LENGTH = 4000
const NOT_FIELDS: ReadonlySet<string> = new Set(["_tag", "name", "message", "stack", "cause"])

function show(value: unknown): string {
  try {
    const text = typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value)
    return text.length > MAX_FIELD_LENGTH ? `${text.slice(0, MAX_FIELD_LENGTH)}…` : text
  } catch {
    return "<cannot be shown>"
  }
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined
}

export function describe(thrown: unknown, depth: number = 0): Description {
  if (thrown instanceof Located) {
    const inner = describe(thrown.thrown)
    const fields = thrown.app === undefined ? inner.fields : [...inner.fields, ["in app", thrown.app] as const]
    return { ...inner, fields, stack: inner.stack || (thrown.stack ?? "") }
  }
  if (typeof thrown !== "object" || thrown === null || Array.isArray(thrown)) {
    return { tag: "Error", message: show(thrown), fields: [], stack: "", origin: undefined, cause: undefined }
  }
  const error = thrown as Readonly<Record<string, unknown>>
  const member = (name: string): unknown => (name in error ? error[name] : undefined)
  const shown = (name: string): boolean =>
    !NOT_FIELDS.has(name) && !name.startsWith("~") && error[name] !== undefined && typeof error[name] !== "function"
  const cause = member("cause")
  return {
    tag: textOf(member("_tag")) ?? (thrown instanceof Error ? textOf(thrown.name) : undefined) ?? "Error",
    message: textOf(member("message")) ?? "",
    fields: Object.keys(error).filter(shown).map((name) => [name, show(error[name])]),
    stack: textOf(member("stack")) ?? "",
    origin: originOf(error),
    cause: cause === undefined || depth >= MAX_CAUSES ? undefined : describe(cause, depth + 1)
  }
}
