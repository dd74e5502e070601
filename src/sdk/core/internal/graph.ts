// Builds a list of modules in order, and finds every missing and duplicate provider on the way.

import { recordModule } from "konfig:host"
import { type Effect, exit, fail, flatMap, gen, map, suspend } from "../../effect/Effect.ts"
import {
  buildLayer,
  makeMemo,
  type Memo,
  MISSING,
  ON_MISSING,
  type Services,
  withServices
} from "../../effect/internal/extension.ts"
import { isLayer, type Layer } from "../../effect/Layer.ts"
import { make as redact } from "../../effect/Redacted.ts"
import { RenderError } from "../errors.ts"
import { at, type CallSite, callSite } from "./call-site.ts"
import { Faults, isDepKey, splitKey } from "./graph-faults.ts"
import { addOwnKeys, type AnyHandle, type AnyLayer, buildValue, definitionOf } from "./handle.ts"

export interface Group<Modules, Out = never, E = unknown, In = unknown> {
  readonly modules: Modules
  /** What every module may need: things that exist outside this env. */
  readonly provides?: Layer<Out, E, In> | undefined
}

/** One module, or with an empty name the group's `provides`. */
interface Node {
  readonly name: string
  readonly needs: string[]
  readonly provides: string[]
}

/** Lets a build go on past a missing key, so that one render finds them all. */
function standIn(key: string): unknown {
  const [kind, name] = splitKey(key)
  if (kind === "SecretValues") return new Proxy({}, { get: () => redact(name) })
  if (kind === "App") {
    return { name, namespace: name, manifests: [], source: { repoURL: "", targetRevision: "", path: "" } }
  }
  return name
}

/** The services of the build that is running. There is one table for all modules, so nothing is copied. */
class Walk implements Services {
  readonly faults = new Faults()
  /** What the module that is being built provides so far. */
  readonly provided = new Map<string, unknown>()
  readonly finish: (value: unknown) => unknown
  readonly #earlier = new Map<string, unknown>()
  readonly #outer: Services
  /** The group's own node also holds what came from an `Effect.provide` around the group. */
  readonly #group: Node = { name: "", needs: [], provides: [] }
  readonly #nodes: Node[] = []
  #node: Node = this.#group

  constructor(outer: Services, finish: (value: unknown) => unknown) {
    this.finish = finish
    this.#outer = outer
  }

  begin(name: string): void {
    this.#node = { name, needs: [], provides: [] }
    this.#nodes.push(this.#node)
  }

  /** Makes what the current node provides visible to those after it. */
  end(): void {
    this.provided.forEach(this.#publish)
    this.provided.clear()
  }

  readonly #publish = (value: unknown, key: string): void => {
    this.#earlier.set(key, value)
    if (!isDepKey(key)) return
    this.#node.provides.push(key)
    if (this.#node !== this.#group) this.faults.provides(this.#node.name, key)
  }

  lookup(key: string): unknown {
    if (this.provided.has(key)) return this.provided.get(key)
    if (key === ON_MISSING) return this.#onMissing
    const isEarlier = this.#earlier.has(key)
    const value = isEarlier ? this.#earlier.get(key) : this.#outer.lookup(key)
    if (value !== MISSING && isDepKey(key)) {
      addOnce(this.#node.needs, key)
      if (!isEarlier) addOnce(this.#group.provides, key)
    }
    return value
  }

  readonly #onMissing = (key: string): unknown => {
    if (!isDepKey(key)) return MISSING
    addOnce(this.#node.needs, key)
    this.faults.lacks(this.#node.name, key)
    return standIn(key)
  }

  report(): void {
    const group = this.#group
    if (group.needs.length > 0 || group.provides.length > 0) recordModule("", group.needs, group.provides)
    for (const node of this.#nodes) recordModule(node.name, node.needs, node.provides)
  }
}

function addOnce(keys: string[], key: string): void {
  if (!keys.includes(key)) keys.push(key)
}

function addLayer(layer: AnyLayer, memo: Memo, provided: Map<string, unknown>): Effect<unknown, unknown, unknown> {
  return map(buildLayer(layer, memo), (built) => built.forEach((value, key) => provided.set(key, value)))
}

/** Fills `provided` step by step, so that after a failure it holds what was declared. */
function addModule(module: AnyHandle, memo: Memo, { provided, finish }: Walk): Effect<unknown, unknown, unknown> {
  const definition = definitionOf(module.layer)
  if (definition === undefined) return addLayer(module.layer, memo, provided)
  addOwnKeys(definition, provided)
  const build = map(buildValue(definition), (value) => provided.set(module.key, finish(value)))
  const { provides } = definition.options
  return provides === undefined ? build : flatMap(addLayer(provides, memo, provided), () => build)
}

function walkModules(
  api: string,
  group: Group<readonly AnyHandle[]>,
  walk: Walk,
  site: CallSite
): Effect<unknown[], unknown, unknown> {
  return gen(function*() {
    const { provided } = walk
    const memo = makeMemo()
    const values: unknown[] = []
    if (group.provides !== undefined) {
      const outcome = yield* exit(addLayer(group.provides, memo, provided))
      if (outcome._tag === "Failure" && !walk.faults.anyMissing) yield* outcome
    }
    walk.end()
    for (const module of group.modules) {
      if (!isLayer(module?.layer) || typeof module.key !== "string") {
        const message = `${api}: modules[${values.length}] is not a module. `
          + "List the result of define, or of a call of a module function."
        return yield* fail(at(site, new RenderError({ message })))
      }
      walk.begin(module.key.slice(module.key.indexOf(":") + 1))
      const outcome = yield* exit(addModule(module, memo, walk))
      if (outcome._tag === "Failure") {
        // Once a stand-in is in play, it is the likely cause.
        if (!walk.faults.anyMissing) yield* outcome
        provided.set(module.key, standIn(module.key))
      }
      values.push(provided.has(module.key) ? provided.get(module.key) : yield* module)
      walk.end()
    }
    walk.report()
    const error = walk.faults.toError(api, site)
    return error === undefined ? values : yield* fail(error)
  })
}

/**
 * The modules' values, in list order. `api` names the caller in messages. `finish` completes the value of a defined
 * module before later ones see it.
 */
export function buildModules<Value>(
  api: string,
  group: Group<readonly AnyHandle<Value>[]>,
  finish: (value: Value) => Value = (value) => value
): Effect<Value[], unknown, unknown> {
  const site = callSite()
  return suspend(() => {
    let walk: Walk
    const begin = (outer: Services): Walk => (walk = new Walk(outer, finish as (value: unknown) => unknown))
    return withServices(suspend(() => walkModules(api, group, walk, site)), begin)
  }) as Effect<Value[], unknown, unknown>
}
