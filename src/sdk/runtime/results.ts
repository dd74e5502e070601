// Hands what a manifest rendered to the host. The host judges data; this file names the results that are not data.

import { isEffect } from "../effect/Effect.ts"

/** Takes results in list order (src/eval/sink.rs). */
export interface Sink {
  /** `declaredFolder` is where the group's `target` says that the render lies. */
  appOfApps(name: string, declaredFolder: string | undefined): void
  app(name: string, namespace: string | undefined, hasFolder: boolean): void
  entry(number: number, stack: string | undefined): void
  object(value: object): void
  yaml(content: string, origin: string | undefined, mappedFrom: string | undefined): void
  dropped(what: string, hint: string | undefined): void
  application(value: object): void
  /** In the place of `application`, for a module of `Application.load`. */
  loaded(value: object): void
}

export type Members = Readonly<Record<string | symbol, unknown>>

const MANIFEST = Symbol.for("@konfig.ts/core/Manifest")

/** The items of a Kubernetes list, by the rule of src/manifest/list.rs. `undefined` for any other object. */
export function itemsOf(value: object): readonly unknown[] | undefined {
  if (!("items" in value)) return undefined
  const { kind, metadata, items } = value as Members
  const isList = kind === "List" || (typeof kind === "string" && kind.endsWith("List") && !Object(metadata).name)
  return isList && Array.isArray(items) ? items : undefined
}

/** What a result that cannot be data is, and how to put that right. `undefined` for an array or an ordinary object. */
export function misfit(result: unknown): readonly [what: string, hint?: string] | undefined {
  if (typeof result === "string") return ["a string", "if it is YAML, use `Manifest.embedYaml({literal})`"]
  if (typeof result === "function") return ["a function", "call it, or pass it to `Manifest.make`"]
  if (typeof result !== "object" || result === null) return [`a ${typeof result}`]
  if (Array.isArray(result) || ("kind" in result && typeof result.kind === "string")) return undefined
  if (MANIFEST in result) {
    return ["a Manifest within an array or a result", "spread the array, or use `Manifest.concat` or `renderManifest`"]
  }
  if (result instanceof Error) return ["an Error", "throw it"]
  if (isEffect(result)) return ["an Effect", "run it with `yield*`, or return it from the function of `Manifest.make`"]
  if ("toJSON" in result) return undefined
  if (result instanceof Map) return ["a Map", "spread its `values()` into an array"]
  if (Symbol.iterator in result) return [result instanceof Set ? "a Set" : "an iterable", "spread it into an array"]
  if (Symbol.asyncIterator in result) return ["an async iterable", "collect it with `Array.fromAsync`"]
  return undefined
}

/** Whether `result` is left to the host. A falsy one is how `cond && object` says "nothing", and so is not reported. */
function admit(sink: Sink, result: unknown): result is Members {
  if (!result) return false
  const found = misfit(result)
  if (found !== undefined) sink.dropped(found[0], found[1])
  return found === undefined
}

/** `madeBy` is the `toJSON` that returned `result`, which may return its own object. */
export function deliver(sink: Sink, result: unknown, madeBy?: unknown): void {
  if (!admit(sink, result)) return
  if (Array.isArray(result)) {
    for (let index = 0; index < result.length; index++) deliver(sink, result[index])
  } else if (typeof result.toJSON === "function" && result.toJSON !== madeBy) {
    deliver(sink, result.toJSON(), result.toJSON)
  } else if (isRawYaml(result)) {
    deliverYaml(sink, result)
  } else if (typeof result.kind !== "string") {
    sink.object(outline(result))
  } else {
    const items = itemsOf(result)?.map((item) => (admit(sink, item) ? item : null))
    sink.object(items === undefined ? result : { ...result, items })
  }
}

export function isRawYaml(result: Members): result is Members & { readonly _tag: "RawYaml"; readonly content: string } {
  return result._tag === "RawYaml" && typeof result.content === "string"
}

function deliverYaml(sink: Sink, raw: Members & { readonly content: string }): void {
  const text = (member: unknown): string | undefined => (typeof member === "string" ? member : undefined)
  // Code that takes the text for the object in it patches it like this: `{ ...document, metadata }`.
  const patched = Object.keys(raw).find((key) => typeof raw[key] === "object" && raw[key] !== null)
  if (patched !== undefined) {
    const what = `the member "${patched}" that was added to the YAML text${raw.origin ? ` of ${raw.origin}` : ""}`
    sink.dropped(what, "change the objects in that text with `Manifest.mapObjects`")
  }
  sink.yaml(raw.content, text(raw.origin), text(raw.mappedFrom))
}

/** What the host needs to say why an object without a kind gives no file. The object itself may not be writable. */
function outline(object: Members): object {
  const { kind, metadata } = object
  const { name } = Object(metadata)
  return {
    ...Object.fromEntries(Object.keys(object).map((key) => [key, null])),
    kind: kind == null || typeof kind === "number" || typeof kind === "boolean" ? kind : {},
    metadata: { name: typeof name === "string" ? name : undefined }
  }
}
