// Collects the missing and duplicate providers of one list of modules, and words them.

import { TaggedError } from "../../effect/Data.ts"
import { at, type CallSite, callSite } from "./call-site.ts"

const KINDS: ReadonlySet<string> = new Set(
  "App: Application: ConfigMap: Image: Namespace: Pvc: Secret: SecretValues: ServiceAccount:".split(" ")
)
const MOST_NAMES = 10

/** Whether `key` is that of a `Dep`, and not of a service that the project defines. */
export function isDepKey(key: string): boolean {
  return KINDS.has(key.slice(0, key.indexOf(":") + 1))
}

export function splitKey(key: string): [kind: string, name: string] {
  const colon = key.indexOf(":")
  return [key.slice(0, colon), key.slice(colon + 1)]
}

function mayRepeat(key: string): boolean {
  return key.startsWith("Namespace:") || key.startsWith("Application:")
}

function describe(key: string): string {
  const [kind, name] = splitKey(key)
  return `${kind} "${name}"`
}

/** By kind, then name. The colon sorts before every letter, so `App` comes before `Application`. */
function sortedKeys(table: ReadonlyMap<string, unknown>): string[] {
  return Array.from(table.keys()).toSorted()
}

function listed(items: readonly string[]): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`
}

function modules(names: readonly string[]): string {
  const shown = names.slice(0, MOST_NAMES).map((name) => (name === "" ? "the group's provides" : `"${name}"`))
  return listed(names.length > MOST_NAMES ? [...shown, `${names.length - MOST_NAMES} more`] : shown)
}

export class Faults {
  readonly #firstProvider = new Map<string, string>()
  readonly #consumers = new Map<string, Set<string>>()
  readonly #rivals = new Map<string, string[]>()
  #firstMiss: CallSite

  get anyMissing(): boolean {
    return this.#consumers.size > 0
  }

  lacks(module: string, key: string): void {
    this.#firstMiss ??= callSite()
    this.#consumers.set(key, (this.#consumers.get(key) ?? new Set<string>()).add(module))
  }

  provides(module: string, key: string): void {
    const first = this.#firstProvider.get(key)
    if (first === undefined) this.#firstProvider.set(key, module)
    else if (this.#rivals.has(key)) this.#rivals.get(key)?.push(module)
    else if (!mayRepeat(key)) this.#rivals.set(key, [first, module])
  }

  /** One error for all faults. `site` is where the list was made. */
  toError(api: string, site: CallSite): Error | undefined {
    const lines = [...this.#missingLines(api), ...this.#duplicateLines(api)]
    if (lines.length === 0) return undefined
    const GraphError = TaggedError(this.anyMissing ? "MissingProvider" : "DuplicateProvider")
    // A `yield*` leaves its line on the stack, but a combinator does not, so the list's own line comes after it.
    return at(
      `${this.#firstMiss ?? ""}${site ?? ""}`,
      new GraphError<{ message: string }>({ message: lines.join("\n") })
    )
  }

  #missingLines(api: string): string[] {
    const keys = sortedKeys(this.#consumers)
    if (keys.length === 0) return []
    const them = keys.length === 1 ? "it" : "them"
    const headline =
      `Missing provider for ${listed(keys.map(describe))}. Add a module that provides ${them} to ${api}({ modules }), `
      + `pass ${them} via provides:, or check that providers come before consumers in the list.`
    return [headline, ...keys.map((key) => `  ${this.#explainMissing(key)}`)]
  }

  #explainMissing(key: string): string {
    const consumers = Array.from(this.#consumers.get(key) ?? [])
    const needed = `${describe(key)} is needed by ${modules(consumers)}.`
    const provider = this.#firstProvider.get(key)
    if (provider === undefined) return needed
    if (consumers[0] === "") {
      return `${needed} "${provider}" provides it, but too late: the group's provides are built first.`
    }
    if (consumers[0] === provider) {
      return `${needed} "${provider}" provides it itself, but too late: only once it is built.`
    }
    return `${needed} "${provider}" provides it, but is listed too late: move it before "${consumers[0]}".`
  }

  #duplicateLines(api: string): string[] {
    return sortedKeys(this.#rivals).flatMap((key) => [
      `Duplicate ${describe(key)}: two modules in ${api}({ modules }) provide the same name; `
      + "the later one silently shadows the earlier. Rename one of them.",
      `  ${describe(key)} is provided by ${modules(this.#rivals.get(key) ?? [])}.`
    ])
  }
}
