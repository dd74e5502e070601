// Annotations that steer Argo CD's sync. Spread several into one object.

export type HookPhase = "PreSync" | "Sync" | "PostSync" | "SyncFail" | "PostDelete"

/** Lower waves are applied first. */
export function wave(n: number): { "argocd.argoproj.io/sync-wave": string } {
  return { "argocd.argoproj.io/sync-wave": String(n) }
}

export function hook(phase: HookPhase): { "argocd.argoproj.io/hook": string } {
  return { "argocd.argoproj.io/hook": phase }
}

export function options(list: readonly string[]): { "argocd.argoproj.io/sync-options": string } {
  return { "argocd.argoproj.io/sync-options": list.join(",") }
}
