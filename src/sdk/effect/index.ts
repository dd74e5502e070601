// The root of `effect`: each module as a namespace.

export * as Cause from "./Cause.ts"
export * as Context from "./Context.ts"
export * as Data from "./Data.ts"
export * as Effect from "./Effect.ts"
export * as Exit from "./Exit.ts"
export * as Function from "./Function.ts"
export * as Layer from "./Layer.ts"
export * as Option from "./Option.ts"
export * as Redacted from "./Redacted.ts"
export * as Result from "./Result.ts"
export * as Scope from "./Scope.ts"
export { flow, identity, pipe } from "./Function.ts"
