// Fits a committed SopsSecret to the name and namespace that it is bound to.

import { warn } from "konfig:host"
import { RenderError } from "../core/errors.ts"
import { type Effect, fail, succeed } from "../effect/Effect.ts"
import type { SopsSecret, SopsSecretTemplate } from "./check.ts"
import { isCiphertext, mayBe } from "./ciphertext.ts"

interface Bound {
  readonly name: string
  readonly namespace: string
  readonly keys: readonly string[]
}

/** The templates that may make the Secret `name`. With encrypted names, that can be several. */
function templatesFor(name: string, templates: readonly SopsSecretTemplate[]): readonly SopsSecretTemplate[] {
  // Each template becomes a Secret, so only one that is alone can be given another name.
  return templates.length > 1 ? templates.filter((template) => mayBe(template.name, name)) : templates
}

export function restamp(
  label: string,
  file: string,
  secret: SopsSecret,
  bound: Bound
): Effect<SopsSecret, RenderError> {
  const refuse = (reason: string) => fail(new RenderError({ message: `${label}: ${reason}` }))
  const { name, namespace } = bound
  const templates = secret.spec.secretTemplates
  const own = templatesFor(name, templates)
  if (own.length === 0 && templates.length > 1) {
    const names = templates.map((it) => isCiphertext(it.name) ? "an encrypted name of another length" : `"${it.name}"`)
    return refuse(`none of the file's templates is named "${name}"; they are ${names.join(", ")}`)
  }

  const isRenamed = secret.metadata.name !== name
  // An encrypted name that could be the file's old name is taken for that, since the two are usually the same.
  const isMisnamed = ({ name: given }: SopsSecretTemplate): boolean =>
    !mayBe(given, name) || (isRenamed && mayBe(given, secret.metadata.name))
  const misnamed = own.every(isMisnamed) ? own[0] : undefined
  const changes: string[] = []
  if (secret.metadata.namespace !== namespace) changes.push(`metadata.namespace to "${namespace}"`)
  if (isRenamed || misnamed) changes.push(`metadata.name/spec.secretTemplates[].name to "${name}"`)
  const refusal = `refusing to restamp ${changes.join(" and ")}`
  const advice = `Correct them with \`sops edit ${file}\``
  if (isCiphertext(misnamed?.name)) return refuse(`${refusal} — the template's name is encrypted. ${advice}.`)
  if (changes.length > 0 && secret.sops.mac_only_encrypted !== true) {
    return refuse(`${refusal} — the file's MAC covers these fields. ${advice}, or encrypt it with mac_only_encrypted.`)
  }

  for (const key of bound.keys) {
    if (own.some((it) => Object.hasOwn(it.stringData ?? {}, key) || Object.hasOwn(it.data ?? {}, key))) continue
    warn(`${label}: the file has no key "${key}", so a pod that reads its variable will not start`)
  }
  const secretTemplates = templates.map((template) => (template === misnamed ? { ...template, name } : template))
  return succeed({
    ...secret,
    metadata: { ...secret.metadata, name, namespace },
    spec: { ...secret.spec, secretTemplates }
  })
}
