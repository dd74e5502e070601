// A call of a module function mixes the module's own options with those of its target, such as `source`. Only the
// module's `build` knows its own, so where a name is in doubt, we watch whether `build` reads it.

import { hasRule, nearest } from "konfig:host"
import { isEffect, succeed } from "../../effect/Effect.ts"
import { afterRender } from "../../runtime/checks.ts"
import { type CallSite, callSite } from "./call-site.ts"
import { checked, noteModuleOptions, reportOption } from "./options.ts"

type Members = Record<string, unknown>

export interface ModuleCall {
  readonly builder: string
  /** What the module gives its target at every call. */
  readonly settings: Members
  readonly opts: Members
  /** The names of `opts` that belong to the target only if `build` does not read them. */
  readonly contested: readonly string[]
  /** The watched names that `build` has read so far. */
  readonly read: ReadonlySet<string>
  /** There if a name is watched. */
  readonly site: CallSite
}

/** The key of the `ModuleCall` in what a target's `define` is given. It survives a target that spreads its options. */
export const CALL: unique symbol = Symbol("ModuleCall")

/** The table of settings of each built-in target, by its `define`. */
export const settingsOf: Map<unknown, object> = new Map()

/**
 * konfig.ts gives an Application none of these, so a module of edition 1 may have options of its own by these names.
 * In any edition it may if the value is a string, which an Application has no use for.
 */
const CONTESTED: ReadonlySet<string> = new Set(["destination", "finalizers", "info", "labels", "revisionHistoryLimit"])

export interface Wrapper {
  readonly target: { readonly define: (options: never) => unknown }
  readonly namespace?: string | undefined
  readonly build: (ctx: { readonly name: string; readonly namespace: string }, opts: never) => unknown
  readonly provides?: unknown
}

function watching(opts: Members, names: readonly string[], read: Set<string>): Members {
  const watched = { ...opts }
  for (const name of names) {
    const get = (): unknown => {
      read.add(name)
      return opts[name]
    }
    const set = (value: unknown): void => {
      opts[name] = value
    }
    Object.defineProperty(watched, name, { get, set })
  }
  return watched
}

/** For each name that a call may give, what is wrong with it if `build` never reads it. */
function doubtsOf({ provides }: Wrapper, table: object): (name: string) => string | undefined {
  const doubts = new Map<string, string | undefined>()
  if (provides !== undefined) doubts.set("provides", "is ignored, since the module has its own")
  return (name) => {
    if (!doubts.has(name)) {
      const meant = name in table ? undefined : nearest(name, Object.keys(table))
      // A much longer name, such as `projectId`, is no slip of the finger. `info` is close to too many other words.
      const isSlip = meant !== undefined && meant !== "info" && Math.abs(meant.length - name.length) <= 2
      doubts.set(name, isSlip ? `is not read by the module's build; did you mean "${meant}"?` : undefined)
    }
    return doubts.get(name)
  }
}

/** The function that `Module.fixedNs` gives if `isFixed`, and else that of `Module.dynamicNs`. */
export function moduleFunction(builder: string, wrapper: Wrapper, isFixed: boolean): (options: never) => unknown {
  const { target, build, provides, ...settings } = wrapper
  const table = settingsOf.get(target.define)
  if (table !== undefined) {
    const own = { target: true, build: true, provides: true, ...(isFixed && { namespace: true }) }
    checked(builder, wrapper, { ...table, ...own })
  }
  const doubtAbout = doubtsOf(wrapper, table ?? {})
  const mayContest = !hasRule("useNewerOptions")

  function instantiate(name: string, namespace: string, opts: Members): unknown {
    const contested: string[] = []
    const doubts: [option: string, problem: string][] = []
    for (const option in opts) {
      if (opts[option] === undefined) continue
      const problem = option === "namespace" && opts[option] !== namespace
        ? `is ignored, since the module is always in "${namespace}"`
        : doubtAbout(option)
      if (problem !== undefined) doubts.push([option, problem])
      else if (CONTESTED.has(option) && (mayContest || typeof opts[option] === "string")) contested.push(option)
    }
    noteModuleOptions(opts, table === undefined || "source" in table)
    const read = new Set<string>()
    const isWatched = contested.length > 0 || doubts.length > 0
    const given = isWatched ? watching(opts, [...contested, ...doubts.map(([option]) => option)], read) : opts
    const built = build({ name, namespace }, given as never)
    const site = isWatched ? callSite() : undefined
    for (const [option, problem] of doubts) {
      afterRender(() => read.has(option) || reportOption(builder, option, problem, site))
    }
    const call: ModuleCall = { builder, settings, opts, contested, read, site }
    const options: Members = {
      ...settings,
      ...opts,
      name,
      namespace,
      build: isEffect(built) ? built : succeed(built),
      [CALL]: call
    }
    if (provides !== undefined) options.provides = provides
    return target.define(options as never)
  }

  return isFixed
    ? ({ name, ...opts }: { name: string }) => instantiate(name, wrapper.namespace as string, opts)
    : ({ name, namespace, ...opts }: { name: string; namespace: string }) => instantiate(name, namespace, opts)
}

/** What of `options` is for a target with this `table` to check: none of a module's own, and nothing contested. */
export function forTarget(options: { readonly [CALL]?: ModuleCall }, table: object): object {
  const call = options[CALL]
  if (call === undefined) return options
  const own: Members = {}
  for (const name in options) {
    const isModules = name in table ? call.contested.includes(name) : name in call.opts || name in call.settings
    if (!isModules) own[name] = (options as Members)[name]
  }
  return own
}
