// The type that stands for "needs a scope" among the needs of an Effect; `Effect.scoped` removes it.

export type { Scope } from "./internal/scope.ts"
