// Errors that arise after a builder has returned have no project code on their stack. These put it back.

export type CallSite = string | undefined

/** Costs as much as an Error does, so it is for calls that are few or are followed by slow work. */
export function callSite(): CallSite {
  return new Error().stack
}

export function at<E>(site: CallSite, error: E): E {
  if (error instanceof Error && site !== undefined) {
    Object.defineProperty(error, "stack", { value: site, writable: true, configurable: true, enumerable: false })
  }
  return error
}
