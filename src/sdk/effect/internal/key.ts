// Service keys: a key names a service, and is the Effect that gives it.

import { type AnyEffect, die, type Effect, flatMap, immediately, makeEffectPrototype, succeed } from "./core.ts"
import { currentServices } from "./fiber.ts"
import { MISSING, type Services } from "./services.ts"

/** Names a service of type `Shape`. `Identifier` stands for it among the needs of an Effect. */
export interface Key<out Identifier, out Shape> extends Effect<Shape, never, Identifier> {
  readonly key: string
  /** For `typeof Key.Service`; a type only. */
  readonly Service: Shape
  /** For `typeof Key.Identifier`; a type only. */
  readonly Identifier: Identifier
}

export interface Service<out Identifier, in out Shape> extends Key<Identifier, Shape> {
  of(value: Shape): Shape
  use<A, E, R>(body: (service: Shape) => Effect<A, E, R>): Effect<A, E, R | Identifier>
}

/** A key that is never missing. */
export interface Reference<in out Shape> extends Service<never, Shape> {
  readonly defaultValue: () => Shape
}

/** The key of an optional service `(key: string) => unknown`, which gives a stand-in for a needed service, or `MISSING`. */
export const ON_MISSING = "effect/OnMissing"

class ServiceKey {
  declare readonly key: string

  constructor(key: string) {
    this.key = key
  }

  of(value: unknown): unknown {
    return value
  }

  use(body: (service: unknown) => AnyEffect): AnyEffect {
    return flatMap(this as unknown as AnyEffect, body)
  }

  toJSON(): unknown {
    return { _id: "Service", key: this.key }
  }

  _find(services: Services): unknown {
    return services.lookup(this.key)
  }

  _require(services: Services): unknown {
    const value = this._find(services)
    if (value !== MISSING) return value
    const onMissing = services.lookup(ON_MISSING)
    return onMissing === MISSING ? MISSING : (onMissing as (key: string) => unknown)(this.key)
  }

  _effect(services: Services): AnyEffect {
    const value = this._require(services)
    return value === MISSING ? notFound(this.key) : succeed(value)
  }

  // Looking the service up here spares a suspension, and leaves the line of the `yield*` in the stack of the error.
  [Symbol.iterator](): unknown {
    const value = this._require(currentServices())
    return value === MISSING ? notFound(this.key)[Symbol.iterator]() : immediately(value)
  }
}
makeEffectPrototype(ServiceKey.prototype)

function notFound(key: string): AnyEffect {
  return die(new Error(`Service not found: ${key}`))
}

class ReferenceKey extends ServiceKey {
  declare readonly defaultValue: () => unknown
  #fallback: unknown = MISSING

  constructor(key: string, defaultValue: () => unknown) {
    super(key)
    this.defaultValue = defaultValue
  }

  override _find(services: Services): unknown {
    const value = services.lookup(this.key)
    if (value !== MISSING) return value
    if (this.#fallback === MISSING) this.#fallback = this.defaultValue()
    return this.#fallback
  }
}

/** A new key, which accepts added properties. */
export function makeKey<Identifier, Shape>(key: string): Service<Identifier, Shape> {
  return new ServiceKey(key) as never
}

/** A key that a class can extend; the subclass is then a key too. */
export function makeKeyClass(key: string): unknown {
  return Object.assign(Object.setPrototypeOf(function() {}, ServiceKey.prototype), { key })
}

export function makeReference<Shape>(key: string, defaultValue: () => Shape): Reference<Shape> {
  return new ReferenceKey(key, defaultValue) as never
}

/** The service for `key`, the default of a reference, or `MISSING`. */
export function findService<Shape>(key: Key<unknown, Shape>, services: Services): Shape | typeof MISSING {
  return (key as unknown as ServiceKey)._find(services) as Shape
}
