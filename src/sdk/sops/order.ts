// The MAC of a sops file covers the order of its values, so the parsed file must keep the order of its keys.

import { hasRule, yamlKeys } from "konfig:host"
import { parseDocument } from "../core/internal/host.ts"

/** The one document of `text`. Its mappings list their keys as the text does, if the edition writes them that way. */
export function parseInOrder(text: string): unknown {
  const document = parseDocument(text, "core")
  return hasRule("keepSopsOrder") ? inOrder(document, text, []) : document
}

/** An object lists keys such as `443` before all others. Only a proxy can do otherwise, so such a mapping gets one. */
function inOrder(value: unknown, text: string, path: readonly string[]): unknown {
  if (typeof value !== "object" || value === null) return value
  const keys = Object.keys(value)
  for (const key of keys) Reflect.set(value, key, inOrder(Reflect.get(value, key), text, [...path, key]))
  if (Array.isArray(value) || !/^\d+$/.test(keys[0] ?? "")) return value
  const order = yamlKeys(text, path)
  const kept = (): string[] => order.filter((key) => Object.hasOwn(value, key))
  return new Proxy(value, { ownKeys: () => [...new Set([...kept(), ...Reflect.ownKeys(value)])] })
}
