// The source of an Application that gives none: the folder that its app is written to.

import { RenderError } from "../core/errors.ts"
import type { AppOfAppsTarget } from "./AppOfApps.ts"
import type { ArgoSource } from "./settings.ts"

/** What decides the folder of a render, beside the group's `target`. */
export interface Placement {
  readonly env: string
  readonly cluster?: string | undefined
  /** The KonfigEnv's `target.path`, which is the whole path even if there is a cluster. */
  readonly targetPath?: string | undefined
}

/** That of the render that is running. A script has no env and no cluster. */
let current: Placement = { env: "" }

export function setPlacement(placement: Placement): void {
  current = placement
}

/** The names on the way to `path`, or `undefined` if it leads above its start. */
function namesOf(path: string): string[] | undefined {
  const names: string[] = []
  for (const name of path.split("/")) {
    if (name === ".." && names.pop() === undefined) return undefined
    if (name !== "" && name !== "." && name !== "..") names.push(name)
  }
  return names
}

function endsWith(names: readonly string[], end: readonly string[]): boolean {
  return end.every((name, index) => name === names[names.length - end.length + index])
}

function folderOf(rootPath: string, { env, cluster, targetPath }: Placement): string | undefined {
  const root = namesOf(rootPath)
  if (root === undefined) return undefined
  const [envFolder, clusterFolder] = [namesOf(env) ?? [], namesOf(cluster ?? "") ?? []]
  // If the cluster is named like its env, `out/prod` is still the env's folder, and `out/prod/prod` the cluster's.
  const hasCluster = endsWith(root, endsWith(root, envFolder) ? [...envFolder, ...clusterFolder] : clusterFolder)
  const isWholePath = targetPath !== undefined && namesOf(targetPath)?.join("/") === root.join("/")
  return (hasCluster || isWholePath ? root : [...root, ...clusterFolder]).join("/")
}

/** All apps of a group ask the same question. */
let last: { rootPath: string; placement: Placement; folder: string | undefined } | undefined

/**
 * The folder of the render on the branch, as `target` tells it: `rootPath`, and the cluster's folder unless that is in
 * it already. It is empty for the top of the repository, and `undefined` if `rootPath` names no folder there.
 */
export function renderedFolder({ rootPath }: AppOfAppsTarget, placement: Placement = current): string | undefined {
  if (typeof rootPath !== "string") return undefined
  if (last?.rootPath !== rootPath || last.placement !== placement) {
    last = { rootPath, placement, folder: folderOf(rootPath, placement) }
  }
  return last.folder
}

function unusable(appName: string, field: keyof AppOfAppsTarget, demand: string): RenderError {
  return new RenderError({ message: `The app "${appName}" has no source, so target.${field} must ${demand}.` })
}

/** If the edition renames the app's folder, the host changes the path to match (src/pipeline/collect/mod.rs). */
export function renderedSource(appName: string, target: AppOfAppsTarget, placement: Placement = current): ArgoSource {
  const { repoURL, branch } = Object(target) as AppOfAppsTarget
  if (typeof repoURL !== "string" || repoURL === "") throw unusable(appName, "repoURL", "be the repository's URL")
  if (typeof branch !== "string" || branch === "") throw unusable(appName, "branch", "name the branch that Argo CD syncs")
  const folder = renderedFolder(target, placement)
  if (folder === undefined) {
    throw unusable(appName, "rootPath", `be the env's folder within the repository, such as "manifests/prod" or "."`)
  }
  const path = `${folder}/${appName}`.split("/").filter((name) => name !== "" && name !== ".").join("/")
  return { repoURL, targetRevision: branch, path: path || "." }
}
