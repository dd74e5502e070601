// Fits a committed SopsSecret to the name and namespace that it is bound to.

import { warn } from "konfig:host"
import { RenderError } from "../core/errors.ts"
import { type Effect, fail, succeed } from "../effect/Effect.ts"
import type { SopsSecret } from "./check.ts"

interface Bound {
  readonly name: string
  readonly namespace: string
  readonly keys: readonly string[]
}

export function restamp(label: string, secret: SopsSecret, bound: Bound): Effect<SopsSecret, RenderError> {
  const { name, namespace } = bound
  const templates = secret.spec.secretTemplates
  // Each template becomes a Secret, so giving several one name would merge them.
  const own = templates.length > 1 ? templates.find((template) => template.name === name) : templates[0]
  if (own === undefined && templates.length > 1) {
    const names = templates.map((template) => `"${template.name}"`).join(", ")
    return fail(
      new RenderError({ message: `${label}: none of the file's templates is named "${name}"; they are ${names}` })
    )
  }

  const changes: string[] = []
  if (secret.metadata.namespace !== namespace) changes.push(`metadata.namespace to "${namespace}"`)
  if (secret.metadata.name !== name || (own && own.name !== name)) {
    changes.push(`metadata.name/spec.secretTemplates[].name to "${name}"`)
  }
  if (changes.length > 0 && secret.sops.mac_only_encrypted !== true) {
    const reason =
      "the file's MAC covers these fields. Correct them with sops, or encrypt the file with mac_only_encrypted."
    return fail(new RenderError({ message: `${label}: refusing to restamp ${changes.join(" and ")} — ${reason}` }))
  }

  for (const key of bound.keys) {
    if (Object.hasOwn(own?.stringData ?? {}, key) || Object.hasOwn(own?.data ?? {}, key)) continue
    warn(`${label}: the file has no key "${key}", so a pod that reads its variable will not start`)
  }
  const secretTemplates = templates.map((template) => (template === own ? { ...template, name } : template))
  return succeed({
    ...secret,
    metadata: { ...secret.metadata, name, namespace },
    spec: { ...secret.spec, secretTemplates }
  })
}
