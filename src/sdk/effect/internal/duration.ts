// Lengths of time: whole milliseconds where that is exact, else nanoseconds.

import { type Pipeable, pipeMethod } from "./function.ts"

type Value =
  | { readonly _tag: "Millis"; readonly millis: number }
  | { readonly _tag: "Nanos"; readonly nanos: bigint }
  | { readonly _tag: "Infinity" | "NegativeInfinity" }

export class Duration {
  readonly value: Value
  declare readonly pipe: Pipeable["pipe"]

  constructor(value: Value) {
    this.value = value
  }

  toJSON(): unknown {
    return { _id: "Duration", ...this.value, ...this.value._tag === "Nanos" && { nanos: String(this.value.nanos) } }
  }

  toString(): string {
    return this.value._tag === "Nanos"
      ? `${this.value.nanos} nanos`
      : this.value._tag === "Millis"
      ? `${this.value.millis} millis`
      : `${inMillis(this)}`
  }
}
Object.assign(Duration.prototype, { pipe: pipeMethod })

export function fromMillis(millis: number): Duration {
  if (Number.isNaN(millis) || millis === 0) return new Duration({ _tag: "Millis", millis: 0 })
  if (!Number.isFinite(millis)) return new Duration({ _tag: millis > 0 ? "Infinity" : "NegativeInfinity" })
  return Number.isInteger(millis) ? new Duration({ _tag: "Millis", millis }) : fromNanos(millis * 1e6)
}

function fromNanos(nanos: number): Duration {
  return new Duration({ _tag: "Nanos", nanos: BigInt(Math.sign(nanos) * Math.round(Math.abs(nanos))) })
}

export function inMillis({ value }: Duration): number {
  if (value._tag === "Millis") return value.millis
  if (value._tag === "Nanos") return Number(value.nanos) / 1e6
  return value._tag === "Infinity" ? Infinity : -Infinity
}

export type Unit = "nano" | "micro" | "milli" | "second" | "minute" | "hour" | "day" | "week"

const MILLIS = { milli: 1, second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000, week: 604_800_000 }

export function fromUnit(amount: number, unit: Unit): Duration {
  if (unit !== "nano" && unit !== "micro") return fromMillis(amount * MILLIS[unit])
  return amount === 0 ? fromMillis(0) : fromNanos(unit === "nano" ? amount : amount * 1000)
}

/** Reads text like `5 seconds`. */
export function parseDuration(text: string): Duration | undefined {
  if (text === "Infinity" || text === "-Infinity") return fromMillis(Number(text))
  const found = /^(-?\d+(?:\.\d+)?)\s+(nano|micro|milli|second|minute|hour|day|week)s?$/.exec(text)
  return found === null ? undefined : fromUnit(Number(found[1]), found[2] as Unit)
}
