// What differs between envs, and where Argo CD finds the rendered files.

import { decodeImagesSync, imagesFor, requireImage } from "@konfig.ts/core"
import images from "./images.json" with { type: "json" }

export interface Site {
  readonly env: "prod" | "staging"
  readonly host: string
  readonly replicas: number
  readonly logLevel: "debug" | "info"
}

const repoURL = "https://git.example.com/bookshop/infra.git"

export const targetOf = (site: Site) => ({
  repoURL,
  branch: `rendered/${site.env}`,
  rootPath: `manifests/${site.env}`
})

export const sourceOf = (site: Site, app: string) => {
  const { branch, rootPath } = targetOf(site)
  return { repoURL, targetRevision: branch, path: `${rootPath}/${app}` }
}

/** `konfig set <env> <app> <image>` changes what this gives. */
export const imageOf = (site: Site, app: string) =>
  requireImage({ e: imagesFor({ cfg: decodeImagesSync(images), env: site.env }), app, envName: site.env })
