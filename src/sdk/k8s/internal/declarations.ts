// Checks that a variable's key and namespace exist. A ref is only a string, so the checks work by name, and only for
// a name that this env declares and never takes from elsewhere. They are settled once everything has been built.

import { RenderError } from "../../core/errors.ts"
import { at, callSite } from "../../core/internal/call-site.ts"
import { openConfigMaps, openSecrets } from "../../core/internal/open-names.ts"
import { afterRender } from "../../runtime/checks.ts"

interface Declared {
  readonly keys: Set<string>
  readonly namespaces: Set<string>
}

export interface Registry {
  readonly kind: string
  readonly declared: Map<string, Declared>
  readonly open: ReadonlySet<string>
}

export const secrets: Registry = { kind: "Secret", declared: new Map(), open: openSecrets }
export const configMaps: Registry = { kind: "ConfigMap", declared: new Map(), open: openConfigMaps }

/** Records that `name` exists in `namespace`, with the keys of both maps. */
export function declare(registry: Registry, name: string, namespace: string, data?: object, moreData?: object): void {
  let declared = registry.declared.get(name)
  if (declared === undefined) {
    declared = { keys: new Set(), namespaces: new Set() }
    registry.declared.set(name, declared)
  }
  declared.namespaces.add(namespace)
  for (const key in data) declared.keys.add(key)
  for (const key in moreData) declared.keys.add(key)
}

export function expectKey(registry: Registry, name: string, key: string, variable: string): void {
  if (registry.declared.get(name)?.keys.has(key)) return
  checkLater(registry, name, ({ keys }) =>
    keys.size === 0 || keys.has(key)
      ? undefined
      : `Variable ${variable} reads the key "${key}" of ${registry.kind} "${name}", which has only ${quoted(keys)}.`)
}

export function expectSecretIn(podNamespace: string, name: string, variable: string): void {
  if (secrets.declared.get(name)?.namespaces.has(podNamespace)) return
  checkLater(secrets, name, ({ namespaces }) =>
    namespaces.has(podNamespace)
      ? undefined
      : `Variable ${variable} is for a pod in the namespace "${podNamespace}", but Secret "${name}" is in ${
        quoted(namespaces)
      }.`)
}

function checkLater(registry: Registry, name: string, complaint: (declared: Declared) => string | undefined): void {
  if (registry.open.has(name)) return
  const site = callSite()
  afterRender(() => {
    const declared = registry.declared.get(name)
    const message = declared === undefined || registry.open.has(name) ? undefined : complaint(declared)
    if (message !== undefined) throw at(site, new RenderError({ message }))
  })
}

function quoted(names: ReadonlySet<string>): string {
  return Array.from(names, (name) => `"${name}"`).join(", ")
}
