// The engine has no locale data, and its `localeCompare` and `toLocaleString` would give other output than Node's and Bun's.
// Sorting names with `localeCompare` is common, so that works for Latin text; the rest is refused.

import { unsupported } from "./guard.ts"

/** In the order of the Unicode root collation, which English uses. */
const CHARACTERS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
const ACCENTS = "\u0301\u0300\u0306\u0302\u030C\u030A\u0308\u030B\u0303\u0307\u0327\u0328\u0304"

/** Text whose code unit order is the collation order: letters decide first, then accents, then case. */
function sortKey(text: string, numeric: boolean): string {
  let letters = ""
  let accents = ""
  let cases = ""
  for (const token of text.normalize("NFD").match(numeric ? /\d+|[^]/gu : /[^]/gu) ?? []) {
    const lower = token.toLowerCase()
    const rank = CHARACTERS.indexOf(lower[0]) + 1
    const accent = ACCENTS.indexOf(token) + 1
    if (rank === 0 && accent === 0) throw unsupported("String.localeCompare beyond ASCII and accented Latin letters")
    accents += String.fromCharCode(accent + 1)
    cases += lower === token ? "a" : "b"
    if (numeric && /\d/.test(token)) {
      const digits = token.replace(/^0+(?=\d)/, "")
      letters += String.fromCharCode(CHARACTERS.indexOf("0") + 1, digits.length) + digits
    } else if (rank > 0) {
      letters += String.fromCharCode(rank)
    }
  }
  return `${letters}\0${accents}\0${cases}`
}

/** A sort asks for the key of each text many times. */
const keys = new Map<string, string>()

function cachedKey(text: string, numeric: boolean): string {
  const id = (numeric ? "1" : "0") + text
  let key = keys.get(id)
  if (key === undefined) keys.set(id, key = sortKey(text, numeric))
  return key
}

function localeCompare(
  this: string,
  that: unknown,
  locale?: unknown,
  options: { readonly numeric?: boolean } = {}
): number {
  if (locale !== undefined && locale !== "en" && locale !== "en-US") {
    throw unsupported(`String.localeCompare with the locale "${String(locale)}"`)
  }
  for (const option in options) {
    if (option !== "numeric") throw unsupported(`The option "${option}" of String.localeCompare`)
  }
  const left = cachedKey(String(this), Boolean(options.numeric))
  const right = cachedKey(String(that), Boolean(options.numeric))
  return left < right ? -1 : left > right ? 1 : 0
}

function refuse(type: { readonly name: string; readonly prototype: object }, method: string): void {
  const value = (): never => {
    throw unsupported(`${type.name}.${method}`)
  }
  Object.defineProperty(type.prototype, method, { value, writable: true, configurable: true })
}

export function installLocaleMethods(): void {
  Object.defineProperty(String.prototype, "localeCompare", { value: localeCompare })
  for (const type of [Number, BigInt, Date]) refuse(type, "toLocaleString")
  refuse(Date, "toLocaleDateString")
  refuse(Date, "toLocaleTimeString")
}
