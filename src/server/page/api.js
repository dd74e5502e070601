// The controller's routes, and the token that they need. URLs are relative, so the page works under a path prefix.

/**
 * @typedef {{ type: string, status: string, reason: string, message: string, lastTransitionTime: string }} Condition
 * @typedef {{ added: number, changed: number, removed: number }} Counts
 * @typedef {{ sourceCommit?: string, attemptedCommit?: string, renderedCommit?: string, path?: string, files?: number,
 *   diff?: Counts, conditions?: Condition[] }} Status
 * @typedef {{ namespace: string, name: string }} EnvName
 * @typedef {EnvName & { env: string, state: string, mode: string, sourceUrl: string, sourceRef: string,
 *   targetUrl: string, targetBranch: string, status: Status }} Env
 */

const TOKEN = "konfig.token"

export const session = {
  token: () => sessionStorage.getItem(TOKEN),
  /** @param {string} token */
  begin: (token) => sessionStorage.setItem(TOKEN, token),
  end: () => sessionStorage.removeItem(TOKEN)
}

export class Problem extends Error {
  /** @param {{ status: number, title: string, detail: string, reason?: string }} document */
  constructor({ status, title, detail, reason }) {
    super(detail)
    this.name = reason ?? title
    this.status = status
  }
}

/**
 * Throws a Problem. A refused token also sends the window an `unauthorized` event.
 * @param {string} path
 * @returns {Promise<any>}
 */
export async function get(path) {
  const token = session.token()
  const response = await fetch(`api/v1/${path}`, { headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw new Problem({ status: 0, title: "No answer", detail: "The controller cannot be reached." })
  })
  if (response.ok) return response.json()
  const fallback = { status: response.status, title: `Status ${response.status}`, detail: response.statusText }
  const problem = new Problem(await response.json().catch(() => fallback))
  if (response.status === 401 && token === session.token()) {
    dispatchEvent(new CustomEvent("unauthorized", { detail: problem.message }))
  }
  throw problem
}

/** @param {string} ref */
const query = (ref) => (ref ? `?${new URLSearchParams({ ref })}` : "")

/** @param {EnvName} env @param {string} route @param {string} ref */
export const about = ({ namespace, name }, route = "", ref = "") =>
  get(`namespaces/${encodeURIComponent(namespace)}/konfigenvs/${encodeURIComponent(name)}${route}${query(ref)}`)

/** The address of an env's view, with the ref to preview. @param {EnvName} env */
export const linkTo = ({ namespace, name }, ref = "") => `#/${namespace}/${name}${query(ref)}`

/** What the address names. @returns {(EnvName & { ref: string }) | undefined} */
export function linked() {
  const match = /^#\/([a-z0-9][a-z0-9-]*)\/([a-z0-9][a-z0-9.-]*)(\?.*)?$/.exec(location.hash)
  return match ? { namespace: match[1], name: match[2], ref: new URLSearchParams(match[3]).get("ref") ?? "" } : undefined
}
