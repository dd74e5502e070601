// Makes a member that we do not offer an error, where JavaScript would give `undefined`.

/** Names that the language and common code look up on any object just to see whether they are there. */
const PROBES: ReadonlySet<string> = new Set(["then", "toJSON", "_tag", "__esModule"])

export function unsupported(name: string): Error {
  const error = new Error(`${name} is unsupported in konfig`)
  error.name = "Unsupported"
  return error
}

/** Gives `members` a prototype that throws, so known members stay plain, fast property reads. */
export function guard<T extends object>(name: string, members: T): T {
  const trap = new Proxy(Object.getPrototypeOf(members) ?? {}, {
    get(inherited: object, key: string | symbol, receiver: unknown): unknown {
      if (typeof key === "symbol" || key in inherited || PROBES.has(key)) return Reflect.get(inherited, key, receiver)
      throw unsupported(`${name}.${key}`)
    }
  })
  return Object.setPrototypeOf(members, trap)
}

const namespaces = new Map<object, object>()

/** The guarded stand-in for a module's namespace object: the same one on every call. */
export function guardNamespace(name: string, namespace: object): object {
  let guarded = namespaces.get(namespace)
  if (guarded === undefined) {
    guarded = guard(name, { ...namespace })
    namespaces.set(namespace, guarded)
  }
  return guarded
}
