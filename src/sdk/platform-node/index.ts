// `@effect/platform-node`

export * as NodeRuntime from "./NodeRuntime.ts"
export * as NodeServices from "./NodeServices.ts"
