// What a render is given: the context from the command line, and the platform services.

import type { FileSystem } from "../effect/FileSystem.ts"
import type { Path } from "../effect/Path.ts"
import type { Scope } from "../effect/Scope.ts"
import { guard } from "../runtime/guard.ts"
import { checked, type Known } from "./internal/options.ts"

export type RenderServices = FileSystem | Path | Scope

export interface RenderContext {
  readonly env: string
  /** `--cluster` */
  readonly cluster?: string | undefined
  /** `--k8s-version` */
  readonly k8sVersion?: string | undefined
  /** Each `--flag key=value` */
  readonly flags?: ReadonlyMap<string, string> | undefined
}

const FIELDS: Known<RenderContext> = { env: true, cluster: true, k8sVersion: true, flags: true }

export const RenderContext: {
  make(env: string): RenderContext
  makeFull(fields: RenderContext): RenderContext
} = guard<typeof RenderContext>("RenderContext", {
  make: (env) => ({ env }),
  makeFull(fields) {
    const { env, cluster, k8sVersion, flags } = checked("RenderContext.makeFull", fields, FIELDS)
    return {
      env,
      ...(cluster !== undefined && { cluster }),
      ...(k8sVersion !== undefined && { k8sVersion }),
      ...(flags !== undefined && { flags })
    }
  }
})
