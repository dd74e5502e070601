// The YAML text and file names that `konfig build` writes.

import { fileNameFor, serializeYaml } from "konfig:host"
import { checked, type OptionsOf } from "./internal/options.ts"

const SERIALIZE: OptionsOf<typeof serialize> = { value: true, trailingNewline: true }

export function serialize(
  options: { readonly value: unknown; readonly trailingNewline?: boolean | undefined }
): string {
  const text = serializeYaml(checked("Yaml.serialize", options, SERIALIZE).value)
  return options.trailingNewline === false ? text.slice(0, -1) : text
}

/** `<kind>-<name>.yaml` */
export function filenameFor(resource: {
  readonly kind?: string | undefined
  readonly metadata?: { readonly name?: string | undefined } | undefined
}): string {
  const { kind } = resource
  const name = resource.metadata?.name
  if (typeof kind !== "string" || kind === "") throw new Error("Yaml.filenameFor: the resource has no kind")
  if (typeof name !== "string" || name === "") throw new Error(`Yaml.filenameFor: the ${kind} has no metadata.name`)
  return fileNameFor(kind, name)
}
