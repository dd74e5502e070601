// The services that a running Effect can see. Providing some adds a link to a chain and copies nothing.

/** What `lookup` gives for a service that is not there; `undefined` is a valid service. */
export const MISSING: unique symbol = Symbol("missing service")

export interface Services {
  lookup(key: string): unknown
}

export const noServices: Services = { lookup: () => MISSING }

class Link implements Services {
  declare readonly near: Services
  declare readonly far: Services

  constructor(near: Services, far: Services) {
    this.near = near
    this.far = far
  }

  // A loop, as a chain may be longer than the call stack is deep.
  lookup(key: string): unknown {
    let value = this.near.lookup(key)
    let far = this.far
    while (value === MISSING && far instanceof Link) {
      value = far.near.lookup(key)
      far = far.far
    }
    return value === MISSING ? far.lookup(key) : value
  }
}

/** Both sets of services; `near` wins a shared key. */
export function overlay(near: Services, far: Services): Services {
  return new Link(near, far)
}

class Single implements Services {
  declare readonly key: string
  declare readonly value: unknown

  constructor(key: string, value: unknown) {
    this.key = key
    this.value = value
  }

  lookup(key: string): unknown {
    return key === this.key ? this.value : MISSING
  }
}

export function addService(services: Services, key: string, value: unknown): Services {
  return new Link(new Single(key, value), services)
}
