// Running secret sources. Every plaintext passes through here, and is concealed from errors and logs on the way.

import { conceal, usesPlaceholderSecrets } from "konfig:host"
import { RenderError } from "../../core/errors.ts"
import type { RenderServices } from "../../core/context.ts"
import { catch as recover, type Effect, fail, flatMap, forEach, map, succeed, suspend } from "../../effect/Effect.ts"
import { isRedacted, make, value } from "../../effect/Redacted.ts"
import { SecretSourceError } from "../errors.ts"
import type { SecretSource, SecretValues } from "../sources.ts"

/** Takes the keys in order, and stops at the first failure. */
export function resolveEach<Key extends string>(
  keys: readonly Key[],
  plaintextOf: (key: Key) => Effect<string, SecretSourceError>
): Effect<SecretValues<Key>, SecretSourceError> {
  const entry = (key: Key) =>
    map(suspend(() => plaintextOf(key)), (plaintext) => {
      conceal(String(plaintext))
      return [key, make(plaintext)] as const
    })
  return map(forEach(keys, entry), (entries) => Object.fromEntries(entries) as SecretValues<Key>)
}

/** Each placeholder holds this text, by which the diff of a preview knows it from a real change. */
export const PLACEHOLDER = "konfig-placeholder"

function placeholders<Key extends string>(keys: readonly Key[]): SecretValues<Key> {
  return Object.fromEntries(keys.map((key) => [key, make(`${PLACEHOLDER}-${key}`)])) as SecretValues<Key>
}

/** A source whose values lie outside the repository. A preview of unreviewed code gets placeholders for them. */
export function externalSource<Key extends string>(
  keys: readonly Key[],
  resolve: Effect<SecretValues<Key>, SecretSourceError>
): SecretSource<Key, never> {
  return {
    _tag: "SecretSource",
    keys,
    resolve: suspend(() => (usesPlaceholderSecrets() ? succeed(placeholders(keys)) : resolve))
  }
}

/** A secret as it was bound. */
export interface Sourced {
  readonly name: string
  readonly namespace: string
  readonly keys: readonly string[]
  readonly source: Pick<SecretSource, "resolve">
}

/** `<who>(<namespace>/<name>)`, which starts each message about a bound secret. */
export function labelOf(who: string, secret: Pick<Sourced, "name" | "namespace">): string {
  return `${who}(${secret.namespace}/${secret.name})`
}

function complete(keys: readonly string[], values: SecretValues): Effect<SecretValues, SecretSourceError> {
  for (const given of Object.values(values)) if (isRedacted(given)) conceal(String(value(given)))
  const key = keys.find((wanted) => !isRedacted(values[wanted]))
  if (key === undefined) return succeed(values)
  return fail(
    new SecretSourceError({ source: "SecretSource", key, cause: `the source gives no Redacted value for "${key}"` })
  )
}

/** All that the source gives, which must cover the contract's keys. */
export function resolveValues(who: string, secret: Sourced): Effect<SecretValues, RenderError, RenderServices> {
  // A project's own source fails in a preview for want of its variables, which says nothing about the change.
  const given = recover(
    secret.source.resolve,
    (error) => (usesPlaceholderSecrets() ? succeed(placeholders(secret.keys)) : fail(error))
  )
  return recover(
    flatMap(given, (values) => complete(secret.keys, values)),
    (cause) =>
      fail(new RenderError({ message: `${labelOf(who, secret)}: source failed for key "${cause?.key}"`, cause }))
  )
}

/** The plaintext of the contract's keys. */
export function resolvePlaintext(
  who: string,
  secret: Sourced
): Effect<Record<string, string>, RenderError, RenderServices> {
  return map(
    resolveValues(who, secret),
    (values) => Object.fromEntries(secret.keys.map((key) => [key, value(values[key]!)]))
  )
}
