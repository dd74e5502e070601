// Reusable modules: a build function that takes options, made into a function that gives a handle.

import { type Effect, isEffect, succeed } from "../effect/Effect.ts"
import type { Layer } from "../effect/Layer.ts"
import type { Handle, Manifests, NamespaceOf } from "./internal/handle.ts"
import type { DepKind, LiteralName, Need } from "./internal/graph-types.ts"

export type { LiteralName }

export interface BuildContext {
  readonly name: string
  readonly namespace: string
}

export type BuildResult<E = never, R = never> = Manifests | Effect<Manifests, E, R>

declare const TargetTypes: unique symbol

/** What a module is defined as: `Application.target`, `Bundle.target`, or any object with a `define` function. */
export interface Target<Value = unknown, Settings = object, Required = unknown, Kind extends DepKind = "App"> {
  readonly define: (options: never) => unknown
  /** Never there. It carries the value, the settings, the options of each call, and the kinds provided by name. */
  readonly [TargetTypes]?: readonly [Value, Settings, Required, Kind]
}

export interface Definition<Opts, E, R, Out, ProvidesE, ProvidesR> {
  readonly build: (ctx: BuildContext, opts: Opts) => BuildResult<E, R>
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

interface Wrapper extends Definition<object, unknown, unknown, never, unknown, unknown> {
  readonly target: Target
}

function instantiator(
  { target, build, provides, ...settings }: Wrapper
): (name: string, namespace: string, opts: object) => unknown {
  return (name, namespace, opts) => {
    const built = build({ name, namespace }, opts)
    const options: Record<string, unknown> = {
      ...settings,
      ...opts,
      name,
      namespace,
      build: isEffect(built) ? built : succeed(built)
    }
    if (provides !== undefined) options.provides = provides
    return target.define(options as never)
  }
}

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
): FixedNsModule<Ns, Settings & Required & Opts, Value, Kind, Out, E | ProvidesE, R, ProvidesR>
export function fixedNs(wrapper: Wrapper & { readonly namespace: string }): unknown {
  const instantiate = instantiator(wrapper)
  return ({ name, ...opts }: { readonly name: string }) => instantiate(name, wrapper.namespace, opts)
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
): DynamicNsModule<Settings & Required & Opts, Value, Kind, Out, E | ProvidesE, R, ProvidesR>
export function dynamicNs(wrapper: Wrapper): unknown {
  const instantiate = instantiator(wrapper)
  return ({ name, namespace, ...opts }: BuildContext) => instantiate(name, namespace, opts)
}
