import type { IntOrString, OneOf, Optional, Protocol, Quantities, Quantity } from "./meta.ts"

export interface ContainerPort
  extends Optional<{ name: string; protocol: Protocol; hostPort: number; hostIP: string }>
{
  readonly containerPort: number
}

export interface KeySelector {
  readonly name: string
  readonly key: string
  readonly optional?: boolean | undefined
}

export interface EnvVarSource extends
  Optional<{
    secretKeyRef: KeySelector
    configMapKeyRef: KeySelector
    fieldRef: { readonly fieldPath: string } & Optional<{ apiVersion: string }>
    resourceFieldRef: { readonly resource: string } & Optional<{ containerName: string; divisor: Quantity }>
    fileKeyRef: object
  }>
{}

export interface EnvVar extends Optional<{ value: string; valueFrom: EnvVarSource }> {
  readonly name: string
}

export interface EnvFromSource extends
  Optional<{
    prefix: string
    secretRef: Optional<{ name: string; optional: boolean }>
    configMapRef: Optional<{ name: string; optional: boolean }>
  }>
{}

export interface HTTPGetAction extends
  Optional<{
    path: string
    host: string
    scheme: OneOf<"HTTP" | "HTTPS">
    httpHeaders: readonly { readonly name: string; readonly value: string }[]
  }>
{
  readonly port: IntOrString
}

interface Action extends
  Optional<{
    exec: Optional<{ command: readonly string[] }>
    httpGet: HTTPGetAction
    tcpSocket: { readonly port: IntOrString; readonly host?: string | undefined }
  }>
{}

export interface Probe extends
  Action,
  Optional<{
    /** A port name works only inside `Container.define`, which puts in the number. */
    grpc: { readonly port: IntOrString; readonly service?: string | undefined }
    initialDelaySeconds: number
    periodSeconds: number
    timeoutSeconds: number
    successThreshold: number
    failureThreshold: number
    terminationGracePeriodSeconds: number
  }>
{}

export interface LifecycleHandler extends Action, Optional<{ sleep: { readonly seconds: number } }> {}

export interface Lifecycle
  extends Optional<{ postStart: LifecycleHandler; preStop: LifecycleHandler; stopSignal: string }>
{}

export interface ResourceRequirements
  extends Optional<{ requests: Quantities; limits: Quantities; claims: readonly object[] }>
{}

export interface VolumeMount extends
  Optional<{
    readOnly: boolean
    recursiveReadOnly: string
    subPath: string
    subPathExpr: string
    mountPropagation: OneOf<"None" | "HostToContainer" | "Bidirectional">
  }>
{
  readonly name: string
  readonly mountPath: string
}

export interface SecurityProfile {
  readonly type: OneOf<"RuntimeDefault" | "Localhost" | "Unconfined">
  readonly localhostProfile?: string | undefined
}

/** The settings that a pod and a container both have. */
export interface CommonSecurityContext extends
  Optional<{
    runAsUser: number
    runAsGroup: number
    runAsNonRoot: boolean
    seccompProfile: SecurityProfile
    appArmorProfile: SecurityProfile
    seLinuxOptions: object
    windowsOptions: object
  }>
{}

export interface SecurityContext extends
  CommonSecurityContext,
  Optional<{
    allowPrivilegeEscalation: boolean
    capabilities: Optional<{ add: readonly string[]; drop: readonly string[] }>
    privileged: boolean
    procMount: string
    readOnlyRootFilesystem: boolean
  }>
{}

export interface Container extends
  Optional<{
    image: string
    imagePullPolicy: OneOf<"Always" | "IfNotPresent" | "Never">
    command: readonly string[]
    args: readonly string[]
    workingDir: string
    ports: readonly ContainerPort[]
    env: readonly EnvVar[]
    envFrom: readonly EnvFromSource[]
    resources: ResourceRequirements
    resizePolicy: readonly object[]
    restartPolicy: OneOf<"Always">
    restartPolicyRules: readonly object[]
    volumeMounts: readonly VolumeMount[]
    volumeDevices: readonly object[]
    livenessProbe: Probe
    readinessProbe: Probe
    startupProbe: Probe
    lifecycle: Lifecycle
    securityContext: SecurityContext
    terminationMessagePath: string
    terminationMessagePolicy: OneOf<"File" | "FallbackToLogsOnError">
    stdin: boolean
    stdinOnce: boolean
    tty: boolean
  }>
{
  readonly name: string
}
