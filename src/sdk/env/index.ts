// @konfig.ts/env: contracts that list the variables a process reads, and sources of secret values.

export { Downward, Environment, environmentLayer, Literal, runtime, Secret } from "./contracts.ts"
export { EnvNameCollision, SecretSourceError } from "./errors.ts"
export { SecretSource } from "./sources.ts"

export type {
  DownwardEntry,
  EnvClaim,
  EnvironmentShape,
  EnvMember,
  LiteralEntry,
  Members,
  SecretEntry
} from "./contracts.ts"
export type { SecretValues } from "./sources.ts"
