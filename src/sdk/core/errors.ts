import { TaggedError } from "../effect/Data.ts"

/** What `Data.TaggedError(tag)` gives. Isolated declarations need a name and a type for each base class. */
export type ErrorBase<Tag extends string> = ReturnType<typeof TaggedError<Tag>>

const RenderBase: ErrorBase<"RenderError"> = TaggedError("RenderError")
export class RenderError extends RenderBase<{ readonly message: string; readonly cause?: unknown }> {}

const EmbedBase: ErrorBase<"EmbedYamlReadError"> = TaggedError("EmbedYamlReadError")
export class EmbedYamlReadError extends EmbedBase<{ readonly path: string; readonly cause: unknown }> {}

const BoundaryBase: ErrorBase<"BoundaryDecodeError"> = TaggedError("BoundaryDecodeError")
export class BoundaryDecodeError extends BoundaryBase<{ readonly schema: string; readonly cause: unknown }> {}

const VersionBase: ErrorBase<"HelmVersionTooLow"> = TaggedError("HelmVersionTooLow")
export class HelmVersionTooLow extends VersionBase<{ readonly required: string; readonly found: string }> {
  override get message(): string {
    return `Helm CLI too old: requires >= ${this.required}, found ${this.found}`
  }
}

const HelmBase: ErrorBase<"HelmRenderError"> = TaggedError("HelmRenderError")
export class HelmRenderError
  extends HelmBase<{ readonly chart: string; readonly version: string; readonly cause: unknown }>
{}

const DigestBase: ErrorBase<"HelmDigestMismatch"> = TaggedError("HelmDigestMismatch")
export class HelmDigestMismatch extends DigestBase<{
  readonly chart: string
  readonly version: string
  readonly expected: string
  readonly actual: string
}> {
  override get message(): string {
    return `Helm chart ${this.chart}@${this.version} digest mismatch: expected ${this.expected}, got ${this.actual}`
  }
}

const KustomizeBase: ErrorBase<"KustomizeRenderError"> = TaggedError("KustomizeRenderError")
export class KustomizeRenderError extends KustomizeBase<{
  readonly message: string
  readonly path: string
  /** Set if the kustomization needs what konfig refuses by design, such as `plugins`. It may well be correct. */
  readonly unsupported?: string | undefined
}> {}

const ProcessBase: ErrorBase<"ProcessError"> = TaggedError("ProcessError")
export class ProcessError
  extends ProcessBase<{ readonly command: string; readonly exitCode: number; readonly stderrTail: string }>
{
  override get message(): string {
    return `command \`${this.command}\` failed${processDetail(this)}`
  }
}

/** ` (exit <code>): <standard error>` for a `ProcessError`, to end a message with; `""` for anything else. */
export function processDetail(cause: unknown): string {
  if (!(cause instanceof ProcessError)) return ""
  const tail = cause.stderrTail.trim()
  return ` (exit ${cause.exitCode})${tail === "" ? "" : `: ${tail}`}`
}

const CrdBase: ErrorBase<"CrdExtractError"> = TaggedError("CrdExtractError")
export class CrdExtractError extends CrdBase<{ readonly chart: string; readonly cause: unknown }> {}

const ImagesEnvBase: ErrorBase<"ImagesEnvMissing"> = TaggedError("ImagesEnvMissing")
export class ImagesEnvMissing extends ImagesEnvBase<{ readonly env: string }> {}

const ImagesAppBase: ErrorBase<"ImagesAppMissing"> = TaggedError("ImagesAppMissing")
export class ImagesAppMissing extends ImagesAppBase<{ readonly env: string; readonly app: string }> {}

export type AnyRenderError =
  | RenderError
  | EmbedYamlReadError
  | BoundaryDecodeError
  | HelmVersionTooLow
  | HelmRenderError
  | HelmDigestMismatch
  | KustomizeRenderError
  | CrdExtractError
