// What the other built-in code needs from the runtime beyond its public modules.

import { type Effect, type Exit, map } from "./core.ts"
import { build, type Layer, type Memo } from "./layer.ts"
import { platformServices } from "./platform.ts"
import { Scope, ScopeKey } from "./scope.ts"
import { addService, type Services } from "./services.ts"

export { withServices } from "./core.ts"
export { fork } from "./fiber.ts"
export { makeKey, ON_MISSING } from "./key.ts"
export { makeMemo, type Memo } from "./layer.ts"
export { addService, MISSING, overlay, type Services } from "./services.ts"

/** Builds a layer with the services in force, into a map from key to service. Its finalizers go to the scope in force. */
export function buildLayer<E, R>(layer: Layer<never, E, R>, memo: Memo): Effect<Map<string, unknown>, E, R> {
  return map(build(layer, memo), (provided) => provided.toMap())
}

export interface OpenScope {
  /** The platform services and the scope. */
  readonly services: Services
  /** Runs the finalizers. */
  close(exit: Exit<unknown, unknown>): Effect<void>
}

export function openScope(): OpenScope {
  const scope = new Scope()
  return { services: addService(platformServices, ScopeKey.key, scope), close: (exit) => scope.close(exit) }
}
