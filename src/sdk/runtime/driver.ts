// What the host calls (src/eval/mod.rs): it loads an env, runs it and renders its manifests.

import "./globals.ts"
import { usedFlagOrder } from "konfig:host"
import { buildCR, loadedOf, namespaceOf } from "../argocd/cr.ts"
import { renderedFolder, renderedSource, setPlacement } from "../argocd/source.ts"
import { squash } from "../effect/Cause.ts"
import { type Effect, isEffect, suspend } from "../effect/Effect.ts"
import { type Exit, fail as failed, isSuccess } from "../effect/Exit.ts"
import { fork, openScope, type Services } from "../effect/internal/extension.ts"
import { awaited, isPending, isRenderable, resultOf } from "./awaited.ts"
import { runChecks } from "./checks.ts"
import { Located } from "./describe.ts"
import { deliver, type Sink } from "./results.ts"
import { siteOf } from "./sites.ts"

export { describe } from "./describe.ts"
export { guard } from "./guard.ts"

type Outcome = Exit<unknown, unknown>
type AppOfApps = Omit<Parameters<typeof buildCR>[0], "app">

interface App {
  readonly name: string
  readonly namespace?: unknown
  readonly manifests: ReadonlyArray<unknown>
}

interface Env {
  readonly apps: ReadonlyArray<App>
  readonly appOfApps: (AppOfApps & { readonly name: string }) | undefined
}

/** An app whose manifests have been started. */
interface Started {
  readonly app: App
  readonly outcomes: Outcome[]
  /** How many of them still wait for a program or a promise. */
  open: number
  wake: (() => void) | undefined
}

const APPS_AT_ONCE = 4

function loadError(entry: string, reason: string, cause?: unknown): object {
  return { _tag: "EnvLoadError", message: `cannot load ${entry}${reason}`, cause }
}

function valueOf(outcome: Outcome): unknown {
  if (outcome._tag === "Failure") throw new Located(squash(outcome.cause), outcome.cause.site?.stack, undefined)
  return outcome.value
}

function run(effect: Effect<unknown, unknown, unknown>, services: Services): Promise<Outcome> {
  return new Promise((resolve) => fork(effect, services, resolve))
}

/** The class of a service is a function too, but also an Effect. */
function isEnvFunction(exported: unknown): exported is (context: object) => unknown {
  return typeof exported === "function" && !isEffect(exported)
}

async function loadProgram(entry: string, context: object): Promise<Effect<unknown, unknown, unknown>> {
  let exported: unknown
  let program: unknown
  try {
    exported = (await import(entry)).default
    program = isEnvFunction(exported) ? await exported(context) : exported
  } catch (cause) {
    throw loadError(entry, "", cause)
  }
  if (isEffect(program)) return program
  if (isEnvFunction(exported)) {
    const found = `its function gives ${program === undefined ? "nothing" : "no Effect"}`
    throw loadError(entry, `: ${found}; return the result of AppOfApps.fromModules or Bundle.fromModules`)
  }
  const found = program === undefined ? "it has no default export" : "its default export is no Effect"
  throw loadError(entry, `: ${found}; export the result of AppOfApps.fromModules or Bundle.fromModules`)
}

function envOf(entry: string, result: unknown): Env {
  const env = Object(result)
  const isAppOfApps = Array.isArray(env.apps) && typeof env.name === "string" && env.target != null
  const apps: unknown = isAppOfApps ? env.apps : env.bundles
  if (!Array.isArray(apps)) {
    throw loadError(entry, ": its Effect gives neither {name, target, apps} nor {name, bundles}")
  }
  const bad = apps.findIndex((app) => typeof app?.name !== "string" || !Array.isArray(app.manifests))
  if (bad >= 0) {
    const name = typeof apps[bad]?.name === "string" ? `'${apps[bad].name}'` : `number ${bad + 1}`
    throw loadError(entry, `: app ${name} needs a string as its name, and a build that gives an array of manifests`)
  }
  if (!isAppOfApps && apps.some(loadedOf)) {
    throw loadError(entry, ": a bundle has no Applications; list the modules of Application.load in AppOfApps.fromModules")
  }
  return { apps, appOfApps: isAppOfApps ? env : undefined }
}

function start(app: App, context: object, services: Services): Started {
  const manifests = app.manifests
  const started: Started = { app, outcomes: [], open: 0, wake: undefined }
  for (let index = 0; index < manifests.length; index++) {
    const result = attempt(manifests[index], context)
    if ((result as Outcome)._tag === "Success") {
      started.outcomes[index] = result as Outcome
      continue
    }
    started.open++
    fork(result, services, (outcome) => {
      started.outcomes[index] = outcome
      if (--started.open === 0) started.wake?.()
    })
  }
  return started
}

/** What `render` throws is kept for the manifest's turn, so that the first error in list order is the one reported. */
function attempt(manifest: unknown, context: object): Effect<unknown, unknown, unknown> {
  try {
    if (!isRenderable(manifest)) return awaited(manifest, context)
    const returned = manifest.render(context)
    // Most builders have their object ready, and need no fiber.
    const isReady = isEffect(returned) && isSuccess(returned as Outcome) && !isPending(Object(returned).value)
    return isReady ? returned : resultOf(returned, context)
  } catch (error) {
    return suspend(() => {
      throw error
    })
  }
}

function finish({ app, outcomes }: Started, { appOfApps }: Env, sink: Sink): void {
  const loaded = loadedOf(app)
  const namespace = appOfApps && !loaded ? namespaceOf(app as never, appOfApps.defaults) : app.namespace
  try {
    const hasFolder = loaded?.isRendered() ?? true
    // Projects often have an Application named `apps`, and Argo CD would recreate its objects if that were renamed.
    const name = loaded && hasFolder && app.name === appOfApps?.name ? `${app.name}_app` : app.name
    sink.app(name, typeof namespace === "string" ? namespace : undefined, hasFolder)
    for (let index = 0; index < outcomes.length; index++) {
      sink.entry(index + 1, siteOf(app.manifests[index]) ?? siteOf(app.manifests))
      const result = valueOf(outcomes[index] as Outcome)
      if (hasFolder) deliver(sink, result)
    }
    if (appOfApps === undefined) return
    const { target, defaults } = appOfApps
    if (!loaded) return sink.application(buildCR({ app: app as never, target, defaults }))
    const sources = hasFolder && { own: renderedSource(name, target), applications: renderedSource(appOfApps.name, target) }
    sink.loaded({ ...loaded.document, ...sources })
  } catch (thrown) {
    throw new Located(thrown, undefined, app.name)
  }
}

/** Finishes apps in list order, so that neither output nor errors depend on which program was quickest. */
async function renderApps(env: Env, context: object, services: Services, sink: Sink): Promise<void> {
  if (env.appOfApps !== undefined) sink.appOfApps(env.appOfApps.name, renderedFolder(env.appOfApps.target))
  const window: Started[] = []
  for (let next = 0; next < env.apps.length || window.length > 0; ) {
    const first = window[0]
    if (first?.open === 0) {
      finish(first, env, sink)
      window.shift()
    } else if (next < env.apps.length && window.length < APPS_AT_ONCE) {
      window.push(start(env.apps[next++] as App, context, services))
    } else if (first !== undefined) {
      await new Promise<void>((resolve) => (first.wake = resolve))
    }
  }
  runChecks()
}

/** Flags in another order are the same input of the build cache, unless the code walks through them. */
function flagMap(flags: ReadonlyArray<readonly [string, string]>): Map<string, string> {
  const map = new Map(flags)
  for (const name of ["entries", "forEach", "keys", "values", Symbol.iterator] as const) {
    const value = (...args: unknown[]): unknown => {
      usedFlagOrder()
      return Reflect.apply(Map.prototype[name], map, args)
    }
    Object.defineProperty(map, name, { value })
  }
  return map
}

export async function renderEnv(
  entry: string,
  sink: Sink,
  env: string,
  cluster: string | undefined,
  k8sVersion: string | undefined,
  flags: ReadonlyArray<readonly [string, string]>,
  targetPath: string | undefined
): Promise<void> {
  const given = { env, cluster, k8sVersion, flags: flags.length > 0 ? flagMap(flags) : undefined }
  const context = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined))
  setPlacement({ env, cluster, targetPath })
  const program = await loadProgram(entry, context)
  const scope = openScope()
  let outcome = await run(program, scope.services)
  try {
    await renderApps(envOf(entry, valueOf(outcome)), context, scope.services, sink)
  } catch (error) {
    outcome = failed(error)
  }
  const closed = await run(scope.close(outcome), scope.services)
  valueOf(outcome)
  valueOf(closed)
}

export async function runScript(path: string): Promise<void> {
  await import(path)
}

/** The first export, in name order, that is marked as a chart. */
export async function loadChart(path: string): Promise<object | undefined> {
  const marked = (value: unknown): boolean => Object.hasOwn(Object(value), "_konfigHelmRelease") && Object(value)._konfigHelmRelease === true
  const found: unknown = Object.values(await import(path)).find(marked)
  if (found === undefined) return undefined
  const { id, repo, chart, version, digest } = Object(found)
  return { id, repo, chart, version, digest }
}
