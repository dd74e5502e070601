// Modules from Application manifests. The host reads those and plans the work (src/estate/), and this file runs it.

import { lastCopies, loadApplications, readDirectory, report } from "konfig:host"
import { RenderError } from "../core/errors.ts"
import { allAtOnce } from "../core/internal/at-once.ts"
import { at, type CallSite, callSite } from "../core/internal/call-site.ts"
import type { Need } from "../core/internal/graph-types.ts"
import { defineHandle } from "../core/internal/handle.ts"
import { templated } from "../core/internal/helm.ts"
import { kustomized } from "../core/internal/kustomize.ts"
import { checked, type Known } from "../core/internal/options.ts"
import { make, type Manifest, type RawYaml } from "../core/Manifest.ts"
import { catch as recover, fail, flatMap, succeed, try as attempt } from "../effect/Effect.ts"
import type { ApplicationHandle } from "./Application.ts"
import { LOADED, type Loaded } from "./cr.ts"

export interface LoadOptions {
  /** A file or a folder of Application manifests, from the folder of konfig.json. */
  readonly path: string
  /** This repository. Sources that name it, by HTTPS or SSH, are read from the files that are being rendered. */
  readonly repoURL: string
  /** The top of the repository, where the sources' paths start. By default the folder of konfig.json. */
  readonly root?: string | undefined
  /** The `targetRevision` that stands for the files that are being rendered. By default `HEAD`, `main` or `master`. */
  readonly revision?: string | undefined
  /** A glob over the paths within `path` of files that are not to be loaded. A `*` also matches `/`. */
  readonly exclude?: string | undefined
  /** The loaded Application that syncs the others. It is pointed at the folder of the rendered Applications. */
  readonly rootApplication?: string | undefined
  /** Where Argo CD runs. By default the namespace that all the Applications share, or else `argocd`. */
  readonly controllerNamespace?: string | undefined
}

/** The type checker cannot know the names, so it lets any module need any Application. The render checks that. */
export type LoadedHandle = ApplicationHandle<string, Need<"App" | "Application" | "Namespace">>

const KNOWN: Known<LoadOptions> = {
  path: true,
  repoURL: true,
  root: true,
  revision: true,
  exclude: true,
  rootApplication: true,
  controllerNamespace: true
}

type Part =
  | { readonly directory: object }
  | { readonly helm: Parameters<typeof templated>[0] }
  | { readonly kustomize: Parameters<typeof kustomized>[0] }

/** `Loaded` of src/estate/load.rs. */
interface Planned {
  readonly name: string
  readonly namespace: string | null
  readonly isApplication: boolean
  readonly document: { readonly label: string }
  /** `null` for what is passed on as it is. */
  readonly parts: readonly Part[] | null
}

function manifestOf(part: Part, site: CallSite): Manifest<RawYaml[]> {
  if ("helm" in part) return templated({ ...part.helm, asArgoCD: true }, site)
  if ("kustomize" in part) return kustomized(part.kustomize, site)
  return make(() => attempt({ try: () => readDirectory(part.directory), catch: (error) => at(site, error) }))
}

/** Why konfig will not render a source that Argo CD would, if that is what `error` or one of its causes says. */
function unsupportedIn(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined
  return "unsupported" in error && typeof error.unsupported === "string" ? error.unsupported : unsupportedIn(error.cause)
}

function moduleOf(planned: Planned, site: CallSite): unknown {
  const { name, document } = planned
  const { label } = document
  const namespace = planned.namespace ?? undefined
  let isRendered = planned.parts !== null
  const sources = (planned.parts ?? []).map((part) => manifestOf(part, site))
  const objects = make((ctx) => {
    const rendered = flatMap(
      allAtOnce(sources.map((source) => source.render(ctx))),
      (all) => attempt({ try: () => lastCopies(all.flat(), namespace ?? "", name), catch: (error) => error })
    )
    return recover(rendered, (cause) => {
      const why = unsupportedIn(cause)
      if (why === undefined) return fail(at(site, new RenderError({ message: `cannot render ${label}`, cause })))
      report("not-rendered", name, `${label} is not rendered, and is passed on unchanged: ${why}`)
      isRendered = false
      return succeed([])
    })
  })
  const loaded: Loaded = { document, isRendered: () => isRendered }
  const build = (): Manifest[] => (planned.parts === null ? [] : [objects])
  return defineHandle(
    { name, namespace, build },
    planned.isApplication,
    (_, manifests) => ({ name, namespace, manifests, [LOADED]: loaded })
  )
}

/**
 * A module for each Application in `path`, for `AppOfApps.fromModules`. Its objects are those that Argo CD would render,
 * and its Application is the one that was read, with the rendered folder as its source.
 */
export function load(options: LoadOptions): LoadedHandle[] {
  const given = checked("Application.load", options, KNOWN)
  const site = callSite()
  const planned = loadApplications(given) as Planned[]
  return planned.map((each) => moduleOf(each, site) as LoadedHandle)
}
