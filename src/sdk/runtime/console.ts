// `console`. Every level goes to standard error, as standard output belongs to the command.

import { log } from "konfig:host"
import { guard } from "./guard.ts"
import { formatArguments } from "./inspect.ts"

export interface Console {
  log(...data: unknown[]): void
  info(...data: unknown[]): void
  debug(...data: unknown[]): void
  warn(...data: unknown[]): void
  error(...data: unknown[]): void
}

export function writeLine(data: readonly unknown[]): void {
  log(formatArguments(data))
}

const write = (...data: unknown[]): void => writeLine(data)

export const console: Console = guard("console", { log: write, info: write, debug: write, warn: write, error: write })
