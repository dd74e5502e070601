// Reading YAML as kubectl does, and the structural diff of `konfig diff`.

import {
  diffFiles as diffTexts,
  formatDiff as formatResult,
  parseYaml as parseDocuments,
  redact as redactValue
} from "konfig:host"
import { parseDocument } from "./internal/host.ts"
import { checked, type OptionsOf } from "./internal/options.ts"

const REDACT: OptionsOf<typeof redact> = { value: true, parentKey: true, options: { normalizeNumerics: true } }
const DIFF_FILES: OptionsOf<typeof diffFiles> = { left: true, right: true, options: { normalizeNumerics: true } }
const FORMAT_DIFF: OptionsOf<typeof formatDiff> = { result: true, format: true }

/** The values of all documents, without the empty ones. */
export function parseYamlAll(text: string): unknown[] {
  return parseDocuments(text, "kubectl").filter((document) => document !== null)
}

/** The value of the one document, or `null` if there is none. */
export function parseYaml(text: string): unknown {
  return parseDocument(text, "kubectl")
}

export interface RedactOptions {
  /** Read `"1.0"` as the number 1, except in labels and annotations. */
  readonly normalizeNumerics?: boolean | undefined
}

/** A copy without nulls, Helm's bookkeeping and the values of Secrets. */
export function redact(input: {
  readonly value: unknown
  readonly parentKey?: string | null | undefined
  readonly options?: RedactOptions | undefined
}): unknown {
  checked("redact", input, REDACT)
  return redactValue(input.value, input.parentKey ?? undefined, input.options?.normalizeNumerics === true)
}

function equal(a: unknown, b: unknown): boolean {
  if (a === b || Object.is(a, b)) return true
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false
  if (Array.isArray(a) !== Array.isArray(b)) return false
  const members = Object.entries(a)
  return members.length === Object.keys(b).length
    && members.every(([key, value]) => Object.hasOwn(b, key) && equal(value, (b as Record<string, unknown>)[key]))
}

/** Key order is ignored; list order is not. */
export function deepEqual({ a, b }: { readonly a: unknown; readonly b: unknown }): boolean {
  return equal(a, b)
}

export type DocDiff =
  | { readonly _tag: "Same"; readonly key: string }
  | { readonly _tag: "MissingLeft"; readonly key: string; readonly right: unknown }
  | { readonly _tag: "MissingRight"; readonly key: string; readonly left: unknown }
  | { readonly _tag: "Changed"; readonly key: string; readonly left: unknown; readonly right: unknown }

export type FileDiff =
  | { readonly _tag: "Same" | "MissingLeft" | "MissingRight"; readonly file: string }
  | {
    readonly _tag: "Changed"
    readonly file: string
    readonly left: unknown
    readonly right: unknown
    readonly docs?: readonly DocDiff[]
  }

export interface DiffResult {
  readonly entries: readonly FileDiff[]
}

export type DiffFormat = "summary" | "detail" | "json"

/** Each side maps a path to its YAML text. */
export function diffFiles(input: {
  readonly left: Readonly<Record<string, string>>
  readonly right: Readonly<Record<string, string>>
  readonly options?: RedactOptions | undefined
}): DiffResult {
  checked("diffFiles", input, DIFF_FILES)
  return diffTexts(input.left, input.right, input.options?.normalizeNumerics === true) as DiffResult
}

export function hasDifferences(result: DiffResult): boolean {
  return result.entries.some((entry) => entry._tag !== "Same")
}

export function formatDiff(input: { readonly result: DiffResult; readonly format?: DiffFormat | undefined }): string {
  checked("formatDiff", input, FORMAT_DIFF)
  return formatResult(input.result, input.format ?? "summary")
}
