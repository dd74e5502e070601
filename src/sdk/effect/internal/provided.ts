// What a built Layer provides: an immutable table that is cheap to extend.
//
// Tables are prefixes of a shared, append-only log. Extending the longest prefix appends in place, and merging
// adds the smaller table to the larger, so a chain of n merges costs about n steps where copying would cost n².

import { MISSING, type Services } from "./services.ts"

interface Entry {
  readonly key: string
  readonly value: unknown
  readonly index: number
  /** The previous entry with this key, which shorter prefixes still see. */
  readonly shadowed: Entry | undefined
}

export class Provided implements Services {
  declare private readonly log: Entry[]
  declare private readonly latest: Map<string, Entry>
  declare private length: number

  private constructor(log: Entry[], latest: Map<string, Entry>) {
    this.log = log
    this.latest = latest
    this.length = log.length
  }

  static empty(): Provided {
    return new Provided([], new Map())
  }

  static of(key: string, value: unknown): Provided {
    const table = new Provided([], new Map())
    table.append(key, value)
    return table
  }

  lookup(key: string): unknown {
    let entry = this.latest.get(key)
    while (entry !== undefined && entry.index >= this.length) entry = entry.shadowed
    return entry === undefined ? MISSING : entry.value
  }

  /** Both tables; `winner` wins a shared key. */
  merge(winner: Provided): Provided {
    if (winner.length === 0) return this
    if (this.length === 0) return winner
    if (winner.length <= this.length) return winner.appendTo(this.extendable())
    const merged = winner.extendable()
    for (let i = this.length - 1; i >= 0; i--) {
      const { key, value } = this.log[i]
      if (!merged.latest.has(key)) merged.append(key, value)
    }
    return merged
  }

  toMap(): Map<string, unknown> {
    const map = new Map<string, unknown>()
    for (let i = 0; i < this.length; i++) map.set(this.log[i].key, this.log[i].value)
    return map
  }

  /** An equal table that ends where its log ends, and that nobody else holds yet. */
  private extendable(): Provided {
    return this.length === this.log.length ? new Provided(this.log, this.latest) : this.appendTo(Provided.empty())
  }

  private appendTo(target: Provided): Provided {
    for (let i = 0; i < this.length; i++) target.append(this.log[i].key, this.log[i].value)
    return target
  }

  private append(key: string, value: unknown): void {
    const entry = { key, value, index: this.length++, shadowed: this.latest.get(key) }
    this.log.push(entry)
    this.latest.set(key, entry)
  }
}
