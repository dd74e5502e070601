import type { ErrorBase } from "../core/errors.ts"
import { TaggedError } from "../effect/Data.ts"

const CollisionBase: ErrorBase<"EnvNameCollision"> = TaggedError("EnvNameCollision")
export class EnvNameCollision extends CollisionBase<{ readonly envName: string; readonly claims: readonly string[] }> {
  override get message(): string {
    return `The variable ${this.envName} is claimed more than once, by ${this.claims.join(" and ")}`
  }
}

const SourceBase: ErrorBase<"SecretSourceError"> = TaggedError("SecretSourceError")
export class SecretSourceError extends SourceBase<
  { readonly source: string; readonly key: string; readonly cause: unknown; readonly message?: string }
> {}
