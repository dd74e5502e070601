// images.json, the file that `konfig set` edits.

import { type Effect, fail, succeed } from "../effect/Effect.ts"
import { Record as Mapping, type Schema, type SchemaError, String as Text, Struct } from "../effect/Schema.ts"
import { makeStrictDecoder } from "./boundary.ts"
import { ImagesAppMissing, ImagesEnvMissing } from "./errors.ts"

export type EnvImages = Readonly<Record<string, string>>
export const EnvImages: Schema<EnvImages> = Mapping(Text, Text)

export interface ImagesConfig {
  readonly envs: Readonly<Record<string, EnvImages>>
}
export const ImagesConfig: Schema<ImagesConfig> = Struct({ envs: Mapping(Text, EnvImages) })

export function decodeImagesSync(input: unknown): ImagesConfig {
  return makeStrictDecoder(ImagesConfig).sync(input)
}

export function decodeImagesEffect(input: unknown): Effect<ImagesConfig, SchemaError> {
  return makeStrictDecoder(ImagesConfig).effect(input)
}

interface EnvQuery {
  readonly cfg: ImagesConfig
  readonly env: string
}

interface AppQuery {
  readonly e: EnvImages
  readonly app: string
  /** For the error. */
  readonly envName: string
}

export function lookupEnv({ cfg, env }: EnvQuery): EnvImages | undefined {
  return Object.hasOwn(cfg.envs, env) ? cfg.envs[env] : undefined
}

export function imagesFor(query: EnvQuery): EnvImages {
  const images = lookupEnv(query)
  if (images === undefined) throw new ImagesEnvMissing({ env: query.env })
  return images
}

export function lookupEnvEffect(query: EnvQuery): Effect<EnvImages, ImagesEnvMissing> {
  const images = lookupEnv(query)
  return images === undefined ? fail(new ImagesEnvMissing({ env: query.env })) : succeed(images)
}

function lookupImage({ e, app }: AppQuery): string | undefined {
  return Object.hasOwn(e, app) ? e[app] : undefined
}

export function requireImage(query: AppQuery): string {
  const image = lookupImage(query)
  if (image === undefined) throw new ImagesAppMissing({ env: query.envName, app: query.app })
  return image
}

export function requireImageEffect(query: AppQuery): Effect<string, ImagesAppMissing> {
  const image = lookupImage(query)
  return image === undefined ? fail(new ImagesAppMissing({ env: query.envName, app: query.app })) : succeed(image)
}
