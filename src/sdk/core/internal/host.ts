// Calls of the host that several packages share. What it throws becomes one of this package's error classes, so that
// projects can catch it by class or tag.

import { type HostError, parseYaml } from "konfig:host"
import { type Effect, tryPromise } from "../../effect/Effect.ts"
import { standingFor } from "../../runtime/origins.ts"
import { HelmDigestMismatch, HelmRenderError, HelmVersionTooLow, ProcessError } from "../errors.ts"

export function fromHost(thrown: unknown): unknown {
  const replacement = asOwnClass(thrown as HostError | undefined)
  return replacement === undefined ? thrown : standingFor(thrown, replacement)
}

function asOwnClass(error: HostError | undefined): object | undefined {
  const text = (field: string): string => String(error?.[field])
  switch (error?._tag) {
    case "ProcessError":
      // A failed download of a chart has this tag too, but ran no command.
      if (error.command === undefined) return undefined
      return new ProcessError({
        command: text("command"),
        exitCode: Number(error.exitCode),
        stderrTail: String(error.stderrTail ?? "")
      })
    case "HelmVersionTooLow":
      return new HelmVersionTooLow({ required: text("required"), found: text("found") })
    case "HelmDigestMismatch":
      return new HelmDigestMismatch({
        chart: text("chart"),
        version: text("version"),
        expected: text("expected"),
        actual: text("actual")
      })
    case "HelmRenderError":
      return new HelmRenderError({ chart: text("chart"), version: text("version"), cause: fromHost(error.cause) })
    default:
      return undefined
  }
}

/** Runs a program through the host. `onError` gets the failure as one of our classes, where it has one. */
export function hostCall<A, E>(call: () => Promise<A>, onError: (cause: unknown) => E): Effect<A, E> {
  return tryPromise({ try: call, catch: (thrown) => onError(fromHost(thrown)) })
}

/** The one document of `text`, or `null`. In the `core` dialect, which is sops's, `yes` is a string. */
export function parseDocument(text: string, dialect: "kubectl" | "core"): unknown {
  const documents = parseYaml(text, dialect).filter((document) => document !== null)
  if (documents.length > 1) throw new Error(`expected one YAML document, found ${documents.length}`)
  return documents[0] ?? null
}
