// What all Kubernetes objects share. Throughout api/, a field that is rarely written by hand is `object`, and an
// enumeration takes any string: `konfig validate --schema` checks both, and a type must not refuse what a
// cluster accepts.

/** Every field may be left out or `undefined`. */
export type Optional<Fields> = { readonly [Name in keyof Fields]?: Fields[Name] | undefined }

/** Any string, with the usual ones offered by the editor. */
export type OneOf<Usual extends string> = Usual | (string & {})

export type StringMap = { readonly [key: string]: string | undefined }
export type IntOrString = number | string
export type Quantity = number | string
export type Quantities = { readonly [resource: string]: Quantity | undefined }
export type Protocol = OneOf<"TCP" | "UDP" | "SCTP">

export interface ObjectMeta extends
  Optional<{
    name: string
    generateName: string
    namespace: string
    labels: StringMap
    annotations: StringMap
    finalizers: readonly string[]
    ownerReferences: readonly object[]
  }>
{}

export interface Resource<Kind extends string = string> {
  readonly apiVersion: string
  readonly kind: Kind
  readonly metadata: ObjectMeta
}

export interface LabelSelectorRequirement {
  readonly key: string
  readonly operator: OneOf<"In" | "NotIn" | "Exists" | "DoesNotExist">
  readonly values?: readonly string[] | undefined
}

export interface LabelSelector extends
  Optional<{
    matchLabels: StringMap
    matchExpressions: readonly LabelSelectorRequirement[]
  }>
{}

export interface LocalObjectReference {
  readonly name: string
}

export interface Namespace extends Resource<"Namespace"> {}
