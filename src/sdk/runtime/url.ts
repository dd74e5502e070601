// The global `URL`. The host parses; this is the object around the parts.

import { parseUrl, setUrlPart, type UrlPart, type UrlParts } from "konfig:host"
import { withCode } from "./errors.ts"
import { attach, type URLSearchParams } from "./search-params.ts"

type Text = string | { toString(): string }

/** The input is left out, as a URL may hold a password. */
function invalidUrl(): TypeError {
  return withCode(new TypeError("Invalid URL"), "ERR_INVALID_URL")
}

function parse(input: Text, base: Text | undefined): UrlParts | undefined {
  return parseUrl(String(input).toWellFormed(), base === undefined ? undefined : String(base).toWellFormed())
}

const PARTS: readonly UrlPart[] = [
  "href",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash"
]

export class URL {
  declare href: string
  declare protocol: string
  declare username: string
  declare password: string
  declare host: string
  declare hostname: string
  declare port: string
  declare pathname: string
  declare search: string
  declare hash: string

  #parts: UrlParts
  #query: ReturnType<typeof attach> | undefined

  constructor(input: Text, base?: Text) {
    const parts = parse(input, base)
    if (parts === undefined) throw invalidUrl()
    this.#parts = parts
  }

  static canParse(input: Text, base?: Text): boolean {
    return parse(input, base) !== undefined
  }

  static parse(input: Text, base?: Text): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null
  }

  get origin(): string {
    return this.#parts.origin
  }

  get searchParams(): URLSearchParams {
    this.#query ??= attach(this.search, (query) => this.#set("search", query))
    return this.#query.params
  }

  toString(): string {
    return this.href
  }

  toJSON(): string {
    return this.href
  }

  #set(part: UrlPart, value: Text): void {
    const parts = setUrlPart(this.href, part, String(value).toWellFormed())
    if (parts === undefined) throw invalidUrl()
    this.#parts = parts
  }

  static {
    for (const part of PARTS) {
      Object.defineProperty(this.prototype, part, {
        get(this: URL): string {
          return this.#parts[part]
        },
        set(this: URL, value: Text): void {
          this.#set(part, value)
          this.#query?.reset(this.search)
        }
      })
    }
  }
}
