// The host knows the errors that it threw by their identity, and keeps their kind and place (src/eval/errors.rs). A
// package that replaces such an error with one of its own classes notes here which error that stands for.

const origins = new WeakMap<object, unknown>()

export function standingFor<E extends object>(hostError: unknown, replacement: E): E {
  origins.set(replacement, hostError)
  return replacement
}

/** The host's error that `error` replaced, or else `error` itself. */
export function originOf(error: object): unknown {
  return origins.get(error) ?? error
}
