// `Manifest.mapObjects`. This walks a result as src/sdk/runtime/results.ts will, and the host (src/eval/host/mapping.rs)
// reads and writes the objects. Whatever the function leaves as it was is passed on untouched.

import { mapData, mapYaml } from "konfig:host"
import { flatMap, try as attempt } from "../../effect/Effect.ts"
import { awaited, isRenderable, isThenable, resultOf } from "../../runtime/awaited.ts"
import { isRawYaml, itemsOf, type Members, misfit } from "../../runtime/results.ts"
import { madeAt, siteOf } from "../../runtime/sites.ts"
import { RenderError } from "../errors.ts"
import { make, type Manifest } from "../Manifest.ts"
import { at, callSite } from "./call-site.ts"

/** Any Kubernetes object, as plain data that is free to be changed. */
export interface KubernetesObject {
  apiVersion: string
  kind: string
  metadata: {
    /** A hook may have a `generateName` in its place. */
    name: string
    namespace?: string | undefined
    labels?: Record<string, string> | undefined
    annotations?: Record<string, string> | undefined
    [field: string]: any
  }
  [field: string]: any
}

type Returned = { readonly kind: string; readonly metadata: object; readonly [field: string]: any } | undefined

/** What takes the place of an object: one, several, or with `undefined` none. */
export type MappedObjects = Returned | readonly Returned[]

type Visit = (object: KubernetesObject) => unknown[]

/**
 * Passes each object of `manifest` through `fn`, also those of a chart, a kustomization or embedded YAML. `fn` gets a
 * copy, so it may change that and return it.
 */
export function mapObjects(manifest: Manifest, fn: (object: KubernetesObject) => MappedObjects): Manifest {
  if (typeof fn !== "function") throw new TypeError("Manifest.mapObjects needs a manifest, and then a function")
  if (Array.isArray(manifest) && manifest.some(isRenderable)) {
    throw new TypeError("Manifest.mapObjects takes one manifest; join several with Manifest.concat(...manifests)")
  }
  const site = callSite()
  const mapAll = (result: unknown) => {
    let subject = ""
    const visit: Visit = (object) => {
      subject = ` on ${object.kind} ${object.metadata.name ?? object.metadata.generateName ?? "without a name"}`
      return objectsIn(fn(object))
    }
    return attempt({
      try: () => mapped(result, visit),
      catch: (cause) => at(site, new RenderError({ message: `Manifest.mapObjects failed${subject}`, cause }))
    })
  }
  const made = make((ctx) =>
    flatMap(isRenderable(manifest) ? resultOf(manifest.render(ctx), ctx) : awaited(manifest, ctx), mapAll) as unknown
  )
  // What gives no file is the fault of the manifest, and is reported at its line.
  return madeAt(siteOf(manifest), made)
}

/** The host checks what is data. This names the other things that a function may return by mistake. */
function objectsIn(returned: unknown): unknown[] {
  const objects = [returned].flat(Infinity).filter((object) => object !== undefined)
  for (const object of objects) {
    if (isThenable(object)) throw new TypeError("the function returned a promise; await what it needs beforehand")
    if (isRenderable(object)) throw new TypeError("the function returned a Manifest; add that with Manifest.concat")
    const what = object === null ? "null" : misfit(object)?.[0]
    if (what !== undefined) {
      throw new TypeError(`the function returned ${what}; return an object, an array of them, or undefined for none`)
    }
  }
  return objects
}

function mappedItems(items: readonly unknown[], visit: Visit, list?: Members): readonly unknown[] {
  const results = Array.from(items, (item) => mapped(item, visit, list))
  return results.every((result, index) => result === items[index]) ? items : results
}

/**
 * `result` itself if nothing in it has changed. `list` is the Kubernetes list that holds it, and `madeBy` the `toJSON`
 * that returned it.
 */
function mapped(result: unknown, visit: Visit, list?: Members, madeBy?: unknown): unknown {
  if (!result || misfit(result) !== undefined) return result
  if (Array.isArray(result)) return mappedItems(result, visit)
  const object = result as Members
  if (typeof object.toJSON === "function" && object.toJSON !== madeBy) {
    const plain: unknown = object.toJSON()
    const changed = mapped(plain, visit, list, object.toJSON)
    return changed === plain ? result : changed
  }
  if (isRawYaml(object)) {
    const content = mapYaml(object.content, visit)
    return content === undefined ? result : { ...object, content, mappedFrom: object.mappedFrom ?? object.content }
  }
  const typed = withTypeOf(list, object)
  const items = itemsOf(typed)
  if (items !== undefined) {
    const changed = mappedItems(items, visit, typed)
    return changed === items ? result : { ...typed, toJSON: undefined, items: changed }
  }
  return (typeof typed.kind === "string" ? mapData(typed, visit) : undefined) ?? result
}

/** The items of a typed list, such as a `ConfigMapList`, have its kind and `apiVersion` unless they have their own. */
function withTypeOf(list: Members | undefined, item: Members): Members {
  if (list === undefined || list.kind === "List") return item
  const kind = item.kind ?? String(list.kind).slice(0, -"List".length)
  return { ...item, kind, apiVersion: item.apiVersion ?? list.apiVersion }
}
