// A Manifest describes Kubernetes objects, and makes them when it is rendered.

import { readDocument } from "konfig:host"
import { type Effect, isEffect, map, succeed, suspend, try as attempt } from "../effect/Effect.ts"
import type { RenderContext, RenderServices } from "./context.ts"
import { type AnyRenderError, EmbedYamlReadError } from "./errors.ts"
import { allAtOnce } from "./internal/at-once.ts"
import { at, callSite } from "./internal/call-site.ts"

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

/** `run` is called at each render, and gives the result or an Effect of it. */
export function make<A>(run: (ctx: RenderContext) => Effect<A, unknown, RenderServices>): Manifest<A>
export function make<A>(run: (ctx: RenderContext) => A): Manifest<A>
export function make(run: (ctx: RenderContext) => unknown): Manifest {
  return {
    [ManifestTypeId]: ManifestTypeId,
    render: (ctx) =>
      suspend(() => {
        const result = run(ctx)
        return isEffect(result) ? (result as Effect<unknown>) : succeed(result)
      })
  }
}

function renderAll(
  manifests: readonly Manifest[],
  ctx: RenderContext
): Effect<unknown[], AnyRenderError, RenderServices> {
  return allAtOnce(manifests.map((manifest) => manifest.render(ctx)))
}

export function combine<A, B>({ a, b }: { readonly a: Manifest<A>; readonly b: Manifest<B> }): Manifest<[A, B]> {
  return make((ctx) => renderAll([a, b], ctx)) as Manifest<[A, B]>
}

/** The results in order, with arrays among them flattened by one level. */
export function concat<Ms extends readonly Manifest[]>(...manifests: Ms): Manifest<Flattened<Rendered<Ms[number]>>[]> {
  return make((ctx) => map(renderAll(manifests, ctx), (results) => results.flat() as Flattened<Rendered<Ms[number]>>[]))
}

/** Renders `thunk()` if `cond` holds, and nothing otherwise. */
export function whenever<A>(
  { cond, thunk }: { readonly cond: boolean; readonly thunk: () => Manifest<A> }
): Manifest<A | undefined> {
  return make<A | undefined>((ctx) => (cond ? thunk().render(ctx) : succeed(undefined)))
}

export type EmbedYamlSource = { readonly literal: string } | { readonly path: string }

/** A relative `path` starts at the working folder. */
export function embedYaml(source: EmbedYamlSource): Manifest<RawYaml> {
  if ("literal" in source && source.literal !== undefined) {
    return make((): RawYaml => ({ _tag: "RawYaml", content: source.literal }))
  }
  const { path } = source as { readonly path: string }
  const site = callSite()
  return make(() =>
    attempt({
      try: (): RawYaml => ({ _tag: "RawYaml", content: readDocument(path), origin: path }),
      catch: (cause) => at(site, new EmbedYamlReadError({ path, cause }))
    })
  )
}
