// @konfig.ts/sops: SopsSecrets for the sops-secrets-operator, and sops files as a source of values.

export * as Sops from "./Sops.ts"
export { sopsDecrypt, sopsEncryptStdin, SopsInvocationError } from "./program.ts"

export type { SopsSecret, SopsSecretTemplate } from "./check.ts"
export type { SopsRecipients } from "./program.ts"
export type { SopsBackendOptions, SopsSourceOptions } from "./Sops.ts"
