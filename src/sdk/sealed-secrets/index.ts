// @konfig.ts/sealed-secrets: SealedSecrets, sealed offline by kubeseal with the controller's certificate.

export * as SealedSecrets from "./SealedSecrets.ts"
export {
  KubesealCertMissing,
  KubesealInvocationError,
  KubesealParseError,
  resolveCertPath,
  runKubeseal
} from "./kubeseal.ts"

export type { SealedSecret, SealedSecretScope } from "./kubeseal.ts"
export type { SealedSecretsBackendOptions } from "./SealedSecrets.ts"
