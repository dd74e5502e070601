// Sorts what a manifest rendered into what the host writes, and what it drops.

/** Takes results in list order (src/eval/sink.rs). */
export interface Sink {
  applicationsFolder(name: string): void
  app(name: string, namespace: string | undefined): void
  object(value: object): void
  yaml(content: string, origin: string | undefined): void
  dropped(what: string): void
  application(value: object): void
}

const MANIFEST = Symbol.for("@konfig.ts/core/Manifest")

export function deliver(sink: Sink, result: unknown): void {
  if (typeof result !== "object" || result === null) {
    if (typeof result === "string" && result !== "") sink.dropped("a string as the result of a manifest")
    return
  }
  if (Array.isArray(result)) {
    for (let index = 0; index < result.length; index++) deliver(sink, result[index])
    return
  }
  const value = result as Readonly<Record<string | symbol, unknown>>
  if (value._tag === "RawYaml" && typeof value.content === "string") {
    sink.yaml(value.content, typeof value.origin === "string" ? value.origin : undefined)
  } else if (typeof value.kind === "string") {
    sink.object(value.kind.endsWith("List") ? withoutManifests(sink, value) : value)
  } else if (MANIFEST in value) {
    sink.dropped("a Manifest as the result of another (render it with `renderManifest`)")
  } else if (value instanceof Promise) {
    sink.dropped("a Promise as the result of a manifest (return `Effect.promise` in its place)")
  }
}

/** A Manifest among the items of a list is dropped like any other, and cannot cross to the host. */
function withoutManifests(sink: Sink, list: Readonly<Record<string, unknown>>): object {
  const { items } = list
  if (!Array.isArray(items)) return list
  const isManifest = (item: unknown): boolean => MANIFEST in Object(item)
  deliver(sink, items.filter(isManifest))
  return { ...list, items: items.filter((item) => !isManifest(item)) }
}
