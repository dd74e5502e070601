// Reusable modules: a build function that takes options, made into a function that gives a handle.

import type { Layer } from "../effect/Layer.ts"
import type { Built, Handle, NamespaceOf } from "./internal/handle.ts"
import type { DepKind, LiteralName, Need } from "./internal/graph-types.ts"
import { moduleFunction, type Wrapper } from "./internal/module-call.ts"

export type { LiteralName }

export interface BuildContext {
  readonly name: string
  readonly namespace: string
}

export type BuildResult<E = never, R = never> = Built<E, R>

declare const TargetTypes: unique symbol

/** What a module is defined as: `Application.target`, `Bundle.target`, or any object with a `define` function. */
export interface Target<Value = unknown, Settings = object, Required = unknown, Kind extends DepKind = "App"> {
  readonly define: (options: never) => unknown
  /** Never there. It carries the value, the settings, the options of each call, and the kinds provided by name. */
  readonly [TargetTypes]?: readonly [Value, Settings, Required, Kind]
}

export interface Definition<Opts, E, R, Out, ProvidesE, ProvidesR> {
  readonly build: (ctx: BuildContext, opts: Opts) => BuildResult<E, R> | PromiseLike<BuildResult<E, R>>
  readonly provides?: Layer<Out, ProvidesE, ProvidesR> | undefined
}

type Instance<Name extends string, Ns extends string, Value, Kind extends DepKind, Out, E, R, ProvidesR> = Handle<
  Name,
  Value,
  (Kind extends DepKind ? Need<Kind, Name> : never) | NamespaceOf<Ns> | Out,
  E,
  Exclude<R, (Kind extends "App" ? never : Need<Kind, Name>) | NamespaceOf<Ns> | Out> | ProvidesR
>

export type FixedNsModule<Ns extends string, Options, Value, Kind extends DepKind, Out, E, R, ProvidesR> = <
  const Name extends string
>(
  options: { readonly name: LiteralName<Name> } & Options
) => Instance<Name, Ns, Value, Kind, Out, E, R, ProvidesR>

export type DynamicNsModule<Options, Value, Kind extends DepKind, Out, E, R, ProvidesR> = <
  const Name extends string,
  const Ns extends string
>(
  options: { readonly name: LiteralName<Name>; readonly namespace: Ns } & Options
) => Instance<Name, Ns, Value, Kind, Out, E, R, ProvidesR>

/** What a call takes. An option of the module's own has the module's type, even if the target has one of that name. */
export type CallOptions<Settings, Required, Opts> = Omit<Settings, keyof Opts> & Required & Opts

/** A module that always lives in `namespace`. Options other than these four go to `target.define`. */
export function fixedNs<
  const Ns extends string,
  Value,
  Settings,
  Required,
  Kind extends DepKind = "App",
  Opts = unknown,
  E = never,
  R = never,
  Out = never,
  ProvidesE = never,
  ProvidesR = never
>(
  wrapper:
    & { readonly target: Target<Value, Settings, Required, Kind>; readonly namespace: Ns }
    & Definition<Opts, E, R, Out, ProvidesE, ProvidesR>
    & NoInfer<Settings>
): FixedNsModule<Ns, CallOptions<Settings, Required, Opts>, Value, Kind, Out, E | ProvidesE, R, ProvidesR>
export function fixedNs(wrapper: Wrapper): unknown {
  return moduleFunction("Module.fixedNs", wrapper, true)
}

/** A module that is told its namespace at each call. Options other than these three go to `target.define`. */
export function dynamicNs<
  Value,
  Settings,
  Required,
  Kind extends DepKind = "App",
  Opts = unknown,
  E = never,
  R = never,
  Out = never,
  ProvidesE = never,
  ProvidesR = never
>(
  wrapper:
    & { readonly target: Target<Value, Settings, Required, Kind> }
    & Definition<Opts, E, R, Out, ProvidesE, ProvidesR>
    & NoInfer<Settings>
): DynamicNsModule<CallOptions<Settings, Required, Opts>, Value, Kind, Out, E | ProvidesE, R, ProvidesR>
export function dynamicNs(wrapper: Wrapper): unknown {
  return moduleFunction("Module.dynamicNs", wrapper, false)
}
