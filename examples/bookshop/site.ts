// What differs between envs, and where Argo CD finds the rendered files.

import { decodeImagesSync, imagesFor, requireImage } from "@konfig.ts/core"
import images from "./images.json" with { type: "json" }

export interface Site {
  readonly env: "prod" | "staging"
  readonly host: string
  readonly replicas: number
  readonly logLevel: "debug" | "info"
}

export const targetOf = (site: Site) => ({
  repoURL: "https://git.example.com/bookshop/infra.git",
  branch: `rendered/${site.env}`,
  rootPath: `manifests/${site.env}`
})

/** `konfig set <env> <app> <image>` changes what this gives. */
export const imageOf = (site: Site, app: string) =>
  requireImage({ e: imagesFor({ cfg: decodeImagesSync(images), env: site.env }), app, envName: site.env })
