// Where Configs get their values.

import { env } from "../node/process.ts"
import { guard } from "../runtime/guard.ts"
import { type Effect, isEffect } from "./internal/core.ts"
import { checkOptions, dual, type Pipeable, pipeMethod } from "./internal/function.ts"
import { makeReference, type Reference } from "./internal/key.ts"
import { effect, type Layer, succeed } from "./Layer.ts"

type Path = readonly (string | number)[]

export interface ConfigProvider extends Pipeable {
  /** The text at a path, the texts if a list is there, or `undefined`. Never the empty string. */
  readonly _load: (path: Path) => string | readonly (string | undefined)[] | undefined
}

function makeProvider(load: ConfigProvider["_load"]): ConfigProvider {
  return guard("ConfigProvider", { _load: load, pipe: pipeMethod })
}

function member(parent: any, key: string | number): unknown {
  return typeof parent === "object" && parent !== null && Object.hasOwn(parent, key) ? parent[key] : undefined
}

/** Reads the variable named by the path, joined with `_`. A list may be spread over `NAME_0`, `NAME_1`… */
export function fromEnv(
  options?: { readonly env?: Readonly<Record<string, string | undefined>> | undefined }
): ConfigProvider {
  checkOptions("ConfigProvider.fromEnv", options, ["env"])
  const variables = options?.env ?? env
  const read = (name: string): string | undefined => asText(member(variables, name))
  return makeProvider((path) => {
    const name = path.join("_")
    const value = read(name)
    if (value !== undefined) return value
    const items: string[] = []
    for (let item = read(`${name}_0`); item !== undefined; item = read(`${name}_${items.length}`)) items.push(item)
    return items.length === 0 ? undefined : items
  })
}

function asText(value: unknown): string | undefined {
  return ["string", "number", "boolean", "bigint"].includes(typeof value) ? String(value) || undefined : undefined
}

/** Reads the members of an object; `Config.nested` descends into them. */
export function fromUnknown(root: unknown): ConfigProvider
export function fromUnknown(root: unknown, options?: object): ConfigProvider {
  checkOptions("ConfigProvider.fromUnknown", options, [])
  return makeProvider((path) => {
    const value = path.reduce(member, root)
    return Array.isArray(value) ? value.map(asText) : asText(value)
  })
}

export const orElse: {
  (fallback: ConfigProvider): (self: ConfigProvider) => ConfigProvider
  (self: ConfigProvider, fallback: ConfigProvider): ConfigProvider
} = dual(
  2,
  (self: ConfigProvider, fallback: ConfigProvider) => makeProvider((path) => self._load(path) ?? fallback._load(path))
)

/** The provider in force: the environment, unless another is installed. */
export const ConfigProvider: Reference<ConfigProvider> = makeReference("effect/ConfigProvider", () => fromEnv())

export function layer<E = never, R = never>(
  provider: ConfigProvider | Effect<ConfigProvider, E, R>
): Layer<never, E, R> {
  return isEffect(provider)
    ? effect(ConfigProvider, provider as Effect<ConfigProvider, E, R>)
    : succeed(ConfigProvider, provider as ConfigProvider)
}
