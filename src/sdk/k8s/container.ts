// A container and its parts. These give plain values, not Manifests.

import { checked, type Known, type OptionsOf } from "../core/internal/options.ts"
import type { ConfigMapRef, SecretRef } from "../core/refs.ts"
import { guard } from "../runtime/guard.ts"
import type * as K8s from "./K8s.ts"
import { configMaps, expectKey, expectSecretIn, secrets } from "./internal/declarations.ts"
import { checkedProbe, checkVariablesDiffer } from "./internal/mistakes.ts"

export type Container = K8s.Container
export type EnvVar = K8s.EnvVar
export type Port<Name extends string = string> = K8s.ContainerPort & { readonly name: Name }

export const Container: {
  /** Fails if a probe names a port that the container lacks, or if a variable is set twice. */
  define(container: Container): Container
} = guard("Container", {
  define(container: Container): Container {
    checkVariablesDiffer(container)
    const copy = { ...container }
    if (copy.startupProbe) copy.startupProbe = checkedProbe(container, "startupProbe", copy.startupProbe)
    if (copy.readinessProbe) copy.readinessProbe = checkedProbe(container, "readinessProbe", copy.readinessProbe)
    if (copy.livenessProbe) copy.livenessProbe = checkedProbe(container, "livenessProbe", copy.livenessProbe)
    return copy
  }
})

const PORT: Known<Port> = { name: true, containerPort: true, protocol: true, hostPort: true, hostIP: true }

export const Port: {
  make<Name extends string>(port: Port<Name>): Port<Name>
  /** The name of a container's port, for a probe or a Service. */
  ref<Name extends string>(name: Name): Name
} = guard("Port", {
  make<Name extends string>(port: Port<Name>): Port<Name> {
    const { name, containerPort, protocol, hostPort, hostIP } = checked("Port.make", port, PORT)
    return { name, containerPort, protocol, hostPort, hostIP }
  },
  ref: <Name>(name: Name) => name
})

/** An optional variable may name a key that does not exist. */
type KeyOptions<Ref, Key extends string> =
  & { readonly name: string; readonly ref: Ref }
  & ({ readonly key: NoInfer<Key>; readonly optional?: boolean | undefined } | {
    readonly key: string
    readonly optional: true
  })

const VALUE: OptionsOf<typeof EnvVar.value> = { name: true, value: true }
const FROM_KEY: Known<KeyOptions<string, string>> = { name: true, ref: true, key: true, optional: true }
const FOR_POD: OptionsOf<typeof EnvVar.fromSecretForPod> = { ...FROM_KEY, podNamespace: true }

function fromSecret({ name, ref, key, optional }: KeyOptions<string, string>): EnvVar {
  if (optional !== true) expectKey(secrets, ref, key, name)
  return { name, valueFrom: { secretKeyRef: { name: ref, key, optional } } }
}

export const EnvVar: {
  value(options: { readonly name: string; readonly value: string }): EnvVar
  fromSecret<Key extends string>(options: KeyOptions<SecretRef<string, Key>, Key>): EnvVar
  /** As `fromSecret`, and the Secret must be in the pod's namespace. */
  fromSecretForPod<Key extends string, Ns extends string>(
    options: KeyOptions<SecretRef<string, Key, Ns>, Key> & { readonly podNamespace: string }
  ): EnvVar
  fromConfigMap<Key extends string>(options: KeyOptions<ConfigMapRef<string, Key>, Key>): EnvVar
  /** Any other variable, as Kubernetes spells it. */
  raw(variable: EnvVar): EnvVar
} = guard("EnvVar", {
  value(options: { readonly name: string; readonly value: string }): EnvVar {
    const { name, value } = checked("EnvVar.value", options, VALUE)
    return { name, value }
  },
  fromSecret: (options: KeyOptions<string, string>) => fromSecret(checked("EnvVar.fromSecret", options, FROM_KEY)),
  fromSecretForPod(options: KeyOptions<string, string> & { readonly podNamespace: string }): EnvVar {
    checked("EnvVar.fromSecretForPod", options, FOR_POD)
    expectSecretIn(options.podNamespace, options.ref, options.name)
    return fromSecret(options)
  },
  fromConfigMap(options: KeyOptions<string, string>): EnvVar {
    const { name, ref, key, optional } = checked("EnvVar.fromConfigMap", options, FROM_KEY)
    if (optional !== true) expectKey(configMaps, ref, key, name)
    return { name, valueFrom: { configMapKeyRef: { name: ref, key, optional } } }
  },
  raw: (variable: EnvVar) => variable
})
