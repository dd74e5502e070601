// The dependency graph as the type checker sees it. graph.ts checks the same rules at every render, so what cannot be
// known here, such as a computed name or the order of an array, is let through.

import type { Layer } from "../../effect/Layer.ts"

export type DepKind = UniqueKind | "Namespace" | "Application"

/** The kinds that only one module may provide under a name. */
export type UniqueKind = "App" | "Secret" | "SecretValues" | "ConfigMap" | "ServiceAccount" | "Pvc" | "Image"

/** Identifies one dependency among the services that an Effect needs, or that a Layer provides. */
export interface Need<Kind extends string = string, Name extends string = string> {
  readonly _konfig_kind: Kind
  readonly _konfig_name: Name
}

export type Provide<Kind extends string = string, Name extends string = string> = Need<Kind, Name>

/** False for `string`, and for a pattern such as `app-${string}`. */
type IsLiteral<Name extends string> = {} extends Record<Name, true> ? false : true

type IsOneLiteral<Name extends string, All = Name> = Name extends unknown
  ? ([All] extends [Name] ? IsLiteral<Name> : false)
  : never

/** A module's name must be known to the type checker, or it could not tell what the module provides. */
export type LiteralName<Name extends string> = IsLiteral<Name> extends true ? Name
  : {
    readonly _konfig_error:
      "A module's name must be a string literal. Make the function that passes it generic in the name."
  }

export interface AnyModule {
  readonly layer: Layer<never, unknown, unknown>
}

type Parts<L> = L extends Layer<infer Out, infer E, infer In> ? { out: Out; error: E; in: In } : never
export type OutOf<Module extends AnyModule> = Parts<Module["layer"]>["out"]
export type ErrorOf<Module extends AnyModule> = Parts<Module["layer"]>["error"]
export type InOf<Module extends AnyModule> = Parts<Module["layer"]>["in"]

type Unmet<Needs, Provided> = Needs extends Need<string, infer Name>
  ? IsLiteral<Name> extends true ? Exclude<Needs, Provided> : never
  : never

type Unique<Provided> = Provided extends Need<UniqueKind, infer Name>
  ? (IsOneLiteral<Name> extends true ? Provided : never)
  : never

interface Faults<Missing, Repeated> {
  missing: Missing
  repeated: Repeated
}

/** Goes down the list. `Visible` includes the group's provides, which a module may repeat; `Taken` does not. */
type Walk<Modules extends readonly AnyModule[], Visible, Taken = never, Missing = never, Repeated = never> =
  Modules extends readonly [infer First extends AnyModule, ...infer Rest extends readonly AnyModule[]] ? Walk<
      Rest,
      Visible | OutOf<First>,
      Taken | Unique<OutOf<First>>,
      Missing | Unmet<InOf<First>, Visible>,
      Repeated | Extract<Unique<OutOf<First>>, Taken>
    >
    : Faults<Missing | Unmet<InOf<Modules[number]>, Visible | OutOf<Modules[number]>>, Repeated>

type MissingMessage<Missing, Api extends string> = Missing extends Need<infer Kind, infer Name>
  ? `Missing provider for ${Kind} "${Name}". List one in ${Api}({ modules }), before the modules that need it.`
  : never

type RepeatedMessage<Repeated, Api extends string> = Repeated extends Need<infer Kind, infer Name>
  ? `Duplicate ${Kind} "${Name}": two modules in ${Api}({ modules }) provide the same name. Rename one of them.`
  : never

/** A property that no argument has, so that the compiler's error shows the message. */
type Complaint<Key extends string, Message> = [Message] extends [never] ? unknown : { readonly [K in Key]: Message }

export type GraphCheck<Modules extends readonly AnyModule[], GroupOut, GroupIn, Api extends string> =
  Walk<Modules, GroupOut> extends Faults<infer Missing, infer Repeated> ?
      & Complaint<"_konfig_unsatisfied", MissingMessage<Missing | Unmet<GroupIn, never>, Api>>
      & Complaint<"_konfig_duplicate", RepeatedMessage<Repeated, Api>>
    : never

export type ResidualCheck<Needs, Api extends string> = Complaint<
  "_konfig_unsatisfied",
  MissingMessage<Unmet<Needs, never>, Api>
>

/** The services that are left for `Effect.provide`: neither dependencies, nor provided within the group. */
export type Residual<Modules extends readonly AnyModule[], GroupOut, GroupIn> = Exclude<
  Exclude<InOf<Modules[number]>, OutOf<Modules[number]> | GroupOut> | GroupIn,
  Need
>
