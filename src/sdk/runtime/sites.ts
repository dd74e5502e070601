// Remembers where the project made a manifest or a list of them, so that a result which gives no file has a place.

import type { CallSite } from "../core/internal/call-site.ts"

const sites = new WeakMap<object, CallSite>()

export function madeAt<T extends object>(site: CallSite, made: T): T {
  sites.set(made, site)
  return made
}

export function siteOf(made: unknown): CallSite {
  return sites.get(made as object)
}
