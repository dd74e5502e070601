// `node:process`, and the global `process`.

import { cwd, env as readVariable, envNames } from "konfig:host"
import { guard, unsupported } from "../runtime/guard.ts"

export { cwd }

/** What project code has set or deleted. The programs that a render runs do not see these changes. */
const changed = new Map<string, string | undefined>()

function read(name: string | symbol): string | undefined {
  if (typeof name === "symbol") return undefined
  return changed.has(name) ? changed.get(name) : readVariable(name)
}

function write(name: string | symbol, value: string | undefined): boolean {
  changed.set(String(name), value)
  return true
}

// A proxy, so that the build cache depends on just the variables that are read.
export const env: Record<string, string | undefined> = new Proxy(
  {},
  {
    get: (inherited, name) => read(name) ?? Reflect.get(inherited, name),
    has: (inherited, name) => read(name) !== undefined || name in inherited,
    set: (_, name, value) => write(name, String(value)),
    deleteProperty: (_, name) => write(name, undefined),
    ownKeys: () => [...new Set([...envNames(), ...changed.keys()])].filter((name) => read(name) !== undefined),
    getOwnPropertyDescriptor(_, name) {
      const value = read(name)
      return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true }
    }
  }
)

export interface Process {
  readonly env: Record<string, string | undefined>
  cwd(): string
}

const process: Process = guard("process", { env, cwd })

// A script that sets this means to fail, and must not pass for a success.
Object.defineProperty(process, "exitCode", { get: refuseExitCode, set: refuseExitCode })

function refuseExitCode(): never {
  throw unsupported("process.exitCode")
}

export default process
