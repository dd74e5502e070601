// The global `URLSearchParams`.

import { bytesToText, textToBytes } from "konfig:host"
import { withCode } from "./errors.ts"

type Pair = [name: string, value: string]

const text = (value: unknown): string => String(value).toWellFormed()

function decode(encoded: string): string {
  return encoded.replaceAll("+", " ").replace(
    /(?:%[0-9a-f]{2})+/gi,
    (run) => bytesToText(textToBytes(run.replaceAll("%", ""), "hex"), "utf8")
  )
}

function encode(plain: string): string {
  return encodeURIComponent(plain).replace(
    /[!'()~]|%20/g,
    (found) => found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`
  )
}

function parseQuery(query: string): Pair[] {
  return query.replace(/^\?/, "").split("&").filter((part) => part !== "").map((part) => {
    const [name, ...value] = part.split("=")
    return [decode(name), decode(value.join("="))]
  })
}

function toPair(entry: Iterable<unknown>): Pair {
  const members = [...entry]
  if (members.length !== 2) {
    throw withCode(new TypeError("Each query pair must be an iterable [name, value] tuple"), "ERR_INVALID_TUPLE")
  }
  return [text(members[0]), text(members[1])]
}

interface State {
  pairs: Pair[]
  readonly onChange?: (query: string) => void
}

const states = new WeakMap<URLSearchParams, State>()
const stateOf = (params: URLSearchParams): State => states.get(params) as State

function replacePairs(params: URLSearchParams, pairs: Pair[]): void {
  const state = stateOf(params)
  state.pairs = pairs
  state.onChange?.(params.toString())
}

function matching(name: string, value: string | undefined): (pair: Pair) => boolean {
  return (pair) => pair[0] === text(name) && (value === undefined || pair[1] === text(value))
}

export class URLSearchParams {
  constructor(init: string | Iterable<readonly string[]> | Readonly<Record<string, string>> = "") {
    const isText = typeof init !== "object" || init === null
    const pairs = isText
      ? parseQuery(text(init))
      : Array.from(Symbol.iterator in init ? init as Iterable<string[]> : Object.entries(init), toPair)
    states.set(this, { pairs })
  }

  get size(): number {
    return stateOf(this).pairs.length
  }

  append(name: string, value: string): void {
    replacePairs(this, [...stateOf(this).pairs, [text(name), text(value)]])
  }

  delete(name: string, value?: string): void {
    replacePairs(this, stateOf(this).pairs.filter((pair) => !matching(name, value)(pair)))
  }

  get(name: string): string | null {
    return this.getAll(name)[0] ?? null
  }

  getAll(name: string): string[] {
    return stateOf(this).pairs.filter(matching(name, undefined)).map(([, value]) => value)
  }

  has(name: string, value?: string): boolean {
    return stateOf(this).pairs.some(matching(name, value))
  }

  set(name: string, value: string): void {
    const { pairs } = stateOf(this)
    const first = pairs.findIndex(matching(name, undefined))
    const others = pairs.filter(([key]) => key !== text(name))
    replacePairs(this, others.toSpliced(first === -1 ? others.length : first, 0, [text(name), text(value)]))
  }

  sort(): void {
    replacePairs(this, stateOf(this).pairs.toSorted(([a], [b]) => a < b ? -1 : a > b ? 1 : 0))
  }

  forEach(visit: (value: string, name: string, params: URLSearchParams) => void): void {
    for (const [name, value] of this) visit(value, name, this)
  }

  *entries(): IterableIterator<[string, string]> {
    for (let i = 0; i < this.size; i++) yield [...stateOf(this).pairs[i]]
  }

  *keys(): IterableIterator<string> {
    for (const [name] of this) yield name
  }

  *values(): IterableIterator<string> {
    for (const [, value] of this) yield value
  }

  [Symbol.iterator](): IterableIterator<[string, string]> {
    return this.entries()
  }

  toString(): string {
    return stateOf(this).pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join("&")
  }
}

/** The `searchParams` of a URL: they report each change, and `reset` tells them of a change to the URL. */
export function attach(
  query: string,
  onChange: (query: string) => void
): { params: URLSearchParams; reset(query: string): void } {
  const params = new URLSearchParams()
  const state = { pairs: parseQuery(query), onChange }
  states.set(params, state)
  return {
    params,
    reset(changed) {
      state.pairs = parseQuery(changed)
    }
  }
}
