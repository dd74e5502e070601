// For projects that put an env together by hand. Nothing here checks the graph; `fromModules` does.

import { empty, type Layer, provideMerge } from "../effect/Layer.ts"
import type { AnyModule, ErrorOf, InOf, OutOf } from "./internal/graph-types.ts"
import type { Group } from "./internal/graph.ts"
import type { AnyLayer } from "./internal/handle.ts"
import { checked, type Known } from "./internal/options.ts"

const GROUP: Known<Group<unknown>> = { modules: true, provides: true }

/** One Layer of the modules' layers, each fed by and merged with all before it. */
export function composeLayers<const Modules extends readonly AnyModule[], Out = never, E = never, In = never>(
  input: Modules | Group<Modules, Out, E, In>
): Layer<
  Out | OutOf<Modules[number]>,
  E | ErrorOf<Modules[number]>,
  In | Exclude<InOf<Modules[number]>, Out | OutOf<Modules[number]>>
>
export function composeLayers(input: readonly AnyModule[] | Group<readonly AnyModule[]>): unknown {
  const { modules, provides } = "modules" in input
    ? checked("Compose.composeLayers", input, GROUP)
    : { modules: input, provides: undefined }
  return modules.reduce((before: AnyLayer, module) => provideMerge(module.layer, before), provides ?? empty)
}

export function makeResidualEntrypoint(_label: string): <Program>(program: Program) => Program {
  return (program) => program
}
