// Refs to objects that this env does not make itself.

import { openConfigMaps, openSecrets } from "../core/internal/open-names.ts"
import type * as Refs from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"

export type SecretRef<Name extends string = string, Key extends string = string, Ns extends string = string> =
  Refs.SecretRef<Name, Key, Ns>
export type ConfigMapRef<Name extends string = string, Key extends string = string> = Refs.ConfigMapRef<Name, Key>
export type ServiceAccountRef<Name extends string = string> = Refs.ServiceAccountRef<Name>
export type PvcRef<Name extends string = string> = Refs.PvcRef<Name>

const asRef = (name: string): never => name as never

function open(names: Set<string>, name: string): never {
  names.add(name)
  return asRef(name)
}

export const SecretRef: {
  /** A Secret that exists by other means. Its keys and namespace are not checked. */
  of<Name extends string, Key extends string = string, Ns extends string = string>(
    name: Name
  ): SecretRef<Name, Key, Ns>
  /** Lets a pod in any namespace use the Secret, for when something copies it there. */
  unsafeReNamespace<Name extends string, Key extends string>(ref: SecretRef<Name, Key>): SecretRef<Name, Key>
} = guard("SecretRef", {
  of: (name: string) => open(openSecrets, name),
  unsafeReNamespace: (ref: string) => open(openSecrets, ref)
})

export const ConfigMapRef: {
  /** A ConfigMap that exists by other means. Its keys are not checked. */
  of<Name extends string, Key extends string = string>(name: Name): ConfigMapRef<Name, Key>
} = guard("ConfigMapRef", { of: (name: string) => open(openConfigMaps, name) })

export const ServiceAccountRef: {
  of<Name extends string>(name: Name): ServiceAccountRef<Name>
} = guard("ServiceAccountRef", { of: asRef })

export const PvcRef: {
  of<Name extends string>(name: Name): PvcRef<Name>
} = guard("PvcRef", { of: asRef })
