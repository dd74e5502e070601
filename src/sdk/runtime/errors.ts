// Errors in the shapes that Node and the web platform give them.

export function withCode<E extends Error>(error: E, code: string): E {
  return Object.assign(error, { code })
}

/** What the web platform throws as a `DOMException`, told apart by its name. */
export function namedError(name: string, message: string): Error {
  return Object.assign(new Error(message), { name })
}

export function wrongType(argument: string, expected: string, value: unknown): TypeError {
  return withCode(
    new TypeError(`The "${argument}" argument must be ${expected}, not ${value === null ? "null" : typeof value}`),
    "ERR_INVALID_ARG_TYPE"
  )
}
