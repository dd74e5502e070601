// An option that is given is used or reported. Each builder passes its options through `checked`.

import { hasRule, isAllKnown, nearest, unknownOption } from "konfig:host"
import { type CallSite, callSite } from "./call-site.ts"

/** Marks an option that konfig.ts drops. Edition 1 keeps those bytes, so there it is reported and left out. */
export const NEWER = "newer"

type Item<Value> = Value extends readonly (infer Element)[] ? Element : Value

/**
 * The options of a builder. tsc holds the table to exactly the keys of `Options`. `true` takes any value as it is.
 * A nested table is for an object of options, or for each such object of a list.
 */
export type Known<Options> = {
  readonly [Name in keyof Options]-?: true | typeof NEWER | Known<Extract<Item<Options[Name]>, object>>
}

/** The table for the first argument of a function. */
export type OptionsOf<Builder extends (...args: never) => unknown> = Known<NonNullable<Parameters<Builder>[0]>>

interface Table {
  readonly [name: string]: true | typeof NEWER | Table
}

type Members = Record<string, unknown>

/**
 * Projects spread konfig's own values into options, as in `Secret.make({ ...contract, stringData })`. Each row has the
 * members by which such a value is recognised, and then all that it brings along.
 */
const SPREAD_VALUES: readonly (readonly [marks: readonly string[], members: RegExp])[] = [
  // A contract
  [["envClaims"], /^(_kind|envClaims|name|namespace|env|keys|fields|envName|value|serialized?|fieldPath|members)$/],
  // A bound secret
  [["refLayer"], /^(refLayer|ref|name|namespace|keys|envVars|manifest|values|layer)$/],
  // What a backend's `emit` is given
  [["keys", "source", "labels", "annotations"], /^(keys|source|labels|annotations|name|namespace)$/],
  // A Manifest with a ref
  [["render", "ref"], /^(render|ref)$/],
  // A module's handle
  [["key", "layer"], /^(key|layer)$/]
]

/**
 * A module's `build` gets the Application's options among its own, and may spread them all. `source` marks them, or
 * else this key does.
 */
const WITHOUT_SOURCE = Symbol("ModuleOptions")
const moduleSources = new WeakSet<object>()
const APPLICATION_OPTIONS =
  /^(source|project|destination|syncPolicy|annotations|labels|finalizers|ignoreDifferences|info|revisionHistoryLimit)$/

export function noteModuleOptions(options: Members, mayBeApplication: boolean): void {
  const { source } = options
  if (typeof source === "object" && source !== null) moduleSources.add(source)
  else if (mayBeApplication) (options as Record<symbol, unknown>)[WITHOUT_SOURCE] = true
}

function cameWithSpread(options: object, name: string): boolean {
  const isModules = WITHOUT_SOURCE in options || moduleSources.has((options as Members).source as object)
  if (isModules && APPLICATION_OPTIONS.test(name)) return true
  return SPREAD_VALUES.some(([marks, members]) => marks.every((mark) => mark in options) && members.test(name))
}

/** What has been reported of each object, as one may reach several builders. */
const reported = new WeakMap<object, Set<string>>()

interface Finding {
  readonly holder: object
  readonly name: string
  readonly path: string
  readonly problem: string
}

function isObjects(value: unknown): boolean {
  return Array.isArray(value) ? value.every(isObjects) : typeof value === "object" || !value
}

/** Adds to `findings`, and gives `options` without those that this edition leaves out. */
function inspect(options: unknown, table: Table, prefix: string, findings: Finding[]): unknown {
  if (typeof options !== "object" || options === null) return options
  if (Array.isArray(options)) {
    const items = options.map((item) => inspect(item, table, prefix, findings))
    return items.every((item, index) => item === options[index]) ? options : items
  }
  let usable = options as Members
  for (const [name, value] of Object.entries(options)) {
    const rule = Object.hasOwn(table, name) ? table[name] : undefined
    if (rule === true || value === undefined) continue
    const found = (problem: string): number => findings.push({ holder: options, name, path: prefix + name, problem })
    if (rule === undefined) {
      if (cameWithSpread(options, name)) continue
      const meant = nearest(name, Object.keys(table))
      found(meant === undefined ? "is unknown" : `is unknown; did you mean "${meant}"?`)
    } else if (rule === NEWER) {
      if (hasRule("useNewerOptions")) continue
      found(`is ignored in edition 1; "edition": 2 in konfig.json makes it take effect`)
      usable = { ...usable, [name]: undefined }
    } else if (isObjects(value)) {
      const inner = inspect(value, rule, `${prefix}${name}.`, findings)
      if (inner !== value) usable = { ...usable, [name]: inner }
    } else {
      found(`must hold an object, whose members are ${Object.keys(rule).join(", ")}`)
    }
  }
  return usable
}

/**
 * Reports each option that `table` lacks, and gives the options to build from. Call it while the project's call is on
 * the stack, or else pass that call as `site`.
 */
export function checked<Options>(builder: string, options: Options, table: object, site?: CallSite): Options {
  if (isAllKnown(options, table)) return options
  const findings: Finding[] = []
  const usable = inspect(options, table as Table, "", findings)
  for (const { holder, name, path, problem } of findings) {
    if (reported.get(holder)?.has(name)) continue
    reportOption(builder, path, problem, site)
    reported.set(holder, (reported.get(holder) ?? new Set<string>()).add(name))
  }
  return usable as Options
}

/** Finding a place parses its file again, and a module's line is often reached once for each app. */
const warned = new Set<string>()

/** Warns of an option that has no effect, or fails if the edition refuses those. `problem` goes on from its name. */
export function reportOption(builder: string, path: string, problem: string, site: CallSite = callSite()): void {
  const warning = [builder, path, problem, site].join("\n")
  if (warned.has(warning)) return
  unknownOption(builder, path, problem, site ?? "")
  warned.add(warning)
}
