// Checks that can only be decided once the whole env is known.

const checks: Array<() => void> = []

/** Runs `check` when every module is built and every manifest rendered. It throws to fail the render. */
export function afterRender(check: () => void): void {
  checks.push(check)
}

export function runChecks(): void {
  for (const check of checks) check()
}
