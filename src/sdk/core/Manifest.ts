// A Manifest describes Kubernetes objects, and makes them when it is rendered.

import { lastCopies, readDirectory, readDocument } from "konfig:host"
import { type Effect, map, suspend, try as attempt } from "../effect/Effect.ts"
import { isThenable, resultOf } from "../runtime/awaited.ts"
import { madeAt } from "../runtime/sites.ts"
import type { RenderContext, RenderServices } from "./context.ts"
import { type AnyRenderError, EmbedYamlReadError, RenderError } from "./errors.ts"
import { allAtOnce } from "./internal/at-once.ts"
import { at, callSite } from "./internal/call-site.ts"
import { checked, type Known, reportOption } from "./internal/options.ts"

export { mapObjects } from "./internal/map-objects.ts"
export type { KubernetesObject, MappedObjects } from "./internal/map-objects.ts"

export const ManifestTypeId: unique symbol = Symbol.for("@konfig.ts/core/Manifest")

export interface Manifest<A = unknown> {
  readonly [ManifestTypeId]: typeof ManifestTypeId
  /** Runs anew each time. */
  readonly render: (ctx: RenderContext) => Effect<A, AnyRenderError, RenderServices>
}

/** YAML text that is read, and written out again, with the rest of an app's objects. */
export interface RawYaml {
  readonly _tag: "RawYaml"
  readonly content: string
  readonly origin?: string | undefined
}

type Rendered<M> = M extends Manifest<infer A> ? A : never
type Flattened<A> = A extends readonly (infer Item)[] ? Item : A

type Promised<A> = A extends Manifest<infer Made> ? Made : A extends Effect<infer Made, unknown, RenderServices> ? Made : A

/**
 * `run` is called at each render, and gives the result, or an Effect or a promise of it. A promise may also give an
 * Effect or a Manifest.
 */
export function make<A>(run: (ctx: RenderContext) => Effect<A, unknown, RenderServices>): Manifest<A>
export function make<A>(run: (ctx: RenderContext) => PromiseLike<A>): Manifest<Promised<A>>
export function make<A>(run: (ctx: RenderContext) => A): Manifest<A>
export function make(run: (ctx: RenderContext) => unknown): Manifest {
  const render = (ctx: RenderContext): Effect<unknown> => suspend(() => resultOf(run(ctx), ctx) as Effect<unknown>)
  return madeAt<Manifest>(callSite(), { [ManifestTypeId]: ManifestTypeId, render })
}

function renderAll(
  manifests: readonly Manifest[],
  ctx: RenderContext
): Effect<unknown[], AnyRenderError, RenderServices> {
  return allAtOnce(manifests.map((manifest) => resultOf(manifest.render(ctx), ctx) as Effect<unknown>))
}

export function combine<A, B>(options: { readonly a: Manifest<A>; readonly b: Manifest<B> }): Manifest<[A, B]> {
  const { a, b } = checked("Manifest.combine", options, { a: true, b: true })
  return make((ctx) => renderAll([a, b], ctx)) as Manifest<[A, B]>
}

/** The results in order, with arrays among them flattened by one level. */
export function concat<Ms extends readonly Manifest[]>(...manifests: Ms): Manifest<Flattened<Rendered<Ms[number]>>[]> {
  return make((ctx) => map(renderAll(manifests, ctx), (results) => results.flat() as Flattened<Rendered<Ms[number]>>[]))
}

/** Renders `thunk()` if `cond` holds, and nothing otherwise. */
export function whenever<A>(
  options: { readonly cond: boolean; readonly thunk: () => Manifest<A> | PromiseLike<Manifest<A>> }
): Manifest<A | undefined> {
  const { cond, thunk } = checked("Manifest.whenever", options, { cond: true, thunk: true })
  return make((ctx): unknown => {
    if (!cond) return undefined
    const manifest = thunk()
    return isThenable(manifest) ? manifest : manifest.render(ctx)
  }) as Manifest<A | undefined>
}

export type EmbedYamlSource = { readonly literal: string } | { readonly path: string }

/** A relative `path` starts at the working folder. */
export function embedYaml(source: EmbedYamlSource): Manifest<RawYaml> {
  const { path } = checked("Manifest.embedYaml", source, { literal: true, path: true }) as { readonly path: string }
  if ("literal" in source && source.literal !== undefined) {
    if (path !== undefined) reportOption("Manifest.embedYaml", "path", 'is ignored, since "literal" is given')
    return make((): RawYaml => ({ _tag: "RawYaml", content: source.literal }))
  }
  const site = callSite()
  return make(() =>
    attempt({
      try: (): RawYaml => ({ _tag: "RawYaml", content: readDocument(path), origin: path }),
      catch: (cause) => at(site, new EmbedYamlReadError({ path, cause }))
    })
  )
}

export interface EmbedDirOptions {
  /** From the folder of konfig.json. */
  readonly path: string
  /** Whether subfolders are read too. */
  readonly recurse?: boolean | undefined
  /** A glob over each file's path within the folder, such as `{crds/*,*.yaml}`. A `*` also matches `/`. */
  readonly include?: string | undefined
  /** A glob like `include`, over which it wins. */
  readonly exclude?: string | undefined
}

const EMBED_DIR: Known<EmbedDirOptions> = { path: true, recurse: true, include: true, exclude: true }

/** The objects in a folder's YAML and JSON files, by the rules of Argo CD's directory source. */
export function embedDir(options: EmbedDirOptions): Manifest<RawYaml[]> {
  const { path, recurse, include, exclude } = checked("Manifest.embedDir", options, EMBED_DIR)
  const site = callSite()
  return make(() =>
    attempt({
      try: () => lastCopies(readDirectory({ path, recurse, include, exclude }), "", path),
      catch: (cause) => at(site, new RenderError({ message: `cannot embed the folder ${path}`, cause }))
    })
  )
}
