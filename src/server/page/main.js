// Signing in, the list of envs, and which view the address asks for.

import { get, linked, linkTo, session } from "./api.js"
import { badge, commitId, html, note, plural, table, update } from "./dom.js"
import { counts, envView, readiness } from "./env.js"

/** @typedef {import("./api.js").Env} Env */

const ENV_REFRESH_MS = 3000
// For a caller with few rights, the list costs the API server a review for each env.
const LIST_REFRESH_MS = 20000
const THEME = "konfig.theme"

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id))
const tokenInput = /** @type {HTMLInputElement} */ (element("token"))
const filterInput = /** @type {HTMLInputElement} */ (element("filter"))

/** @type {Env[]} */
let envs = []
/** @type {ReturnType<typeof envView> | undefined} */
let view

/** @param {Env} env */
function navigationLink(env) {
  const isCurrent = view?.link === linkTo(env)
  const state = html("span", { class: `dot ${env.state}`, role: "img", "aria-label": env.state, title: env.state })
  const attributes = { href: linkTo(env), "aria-current": isCurrent ? "page" : undefined }
  return html("a", attributes, state, html("span", { class: "name" }, env.name), counts(env.status.diff))
}

/** @param {Env[]} shown */
function overview(shown) {
  const rows = shown.map((env) => [
    html("a", { href: linkTo(env) }, `${env.namespace}/${env.name}`),
    badge(env.state),
    commitId(env.status.sourceCommit),
    commitId(env.status.renderedCommit),
    counts(env.status.diff),
    html("span", { class: "clamped" }, readiness(env)?.message)
  ])
  const ready = envs.filter((env) => env.state === "ready").length
  const nothing = envs.length > 0 ? "No env matches the filter." : "There is no KonfigEnv that this token may get."
  const list = rows.length > 0 ? table(["Env", "State", "Source", "Rendered", "Diff", "Message"], rows) : note(nothing)
  const summary = html("p", { class: "quiet" }, `${ready} of ${plural(envs.length, "env")} ready`)
  return html("div", { class: "view" }, html("header", {}, html("h1", {}, "Envs"), summary), html("div", { class: "card" }, list))
}

function showList() {
  const wanted = filterInput.value.trim().toLowerCase()
  const shown = envs.filter((env) => `${env.namespace}/${env.name} ${env.state}`.includes(wanted))
  const groups = [...Map.groupBy(shown, (env) => env.namespace)].flatMap(([namespace, members]) => [
    html("h2", {}, namespace),
    html("ul", {}, members.map((env) => html("li", {}, navigationLink(env))))
  ])
  update(element("envs"), html("div", {}, groups))
  if (!view) update(element("main"), overview(shown))
}

/** @param {Env} fresh */
function remember(fresh) {
  envs = envs.map((env) => (linkTo(env) === linkTo(fresh) ? fresh : env))
  showList()
}

function route() {
  if (element("app").hidden) return
  const wanted = linked()
  document.title = wanted ? `${wanted.namespace}/${wanted.name} · konfig` : "konfig"
  if (!wanted) {
    view = undefined
  } else if (view?.link !== linkTo(wanted)) {
    view = envView(wanted, remember)
    element("main").replaceChildren(view.element)
    element("main").focus({ preventScroll: true })
    scrollTo(0, 0)
  }
  showList()
  if (wanted) void view?.show(wanted.ref)
}

/** @param {boolean} isSignedIn */
function showApp(isSignedIn) {
  for (const id of ["app", "sign-out", "skip"]) element(id).hidden = !isSignedIn
  element("sign-in").hidden = isSignedIn
}

function signOut(why = "") {
  session.end()
  envs = []
  view = undefined
  for (const id of ["main", "envs", "connection"]) element(id).replaceChildren()
  showApp(false)
  element("sign-in-error").textContent = why
  tokenInput.focus()
  tokenInput.select()
}

async function signIn() {
  try {
    envs = (await get("konfigenvs")).items
  } catch (error) {
    return signOut(/** @type {Error} */ (error).message)
  }
  tokenInput.value = ""
  showApp(true)
  element("main").focus()
  route()
}

async function refreshList() {
  try {
    const { items } = await get("konfigenvs")
    if (!session.token()) return
    envs = items
    element("connection").textContent = ""
    showList()
  } catch (error) {
    if (session.token()) element("connection").textContent = `Not up to date: ${/** @type {Error} */ (error).message}`
  }
}

/** @param {number} pause @param {() => Promise<void> | undefined} work */
function repeat(pause, work) {
  setTimeout(async () => {
    if (!document.hidden && !element("app").hidden) await work()
    repeat(pause, work)
  }, pause)
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)")
const isDark = () => (localStorage.getItem(THEME) ?? (systemIsDark.matches ? "dark" : "light")) === "dark"

function showTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "system"
  element("theme").textContent = isDark() ? "Light theme" : "Dark theme"
}

systemIsDark.addEventListener("change", showTheme)
element("theme").addEventListener("click", () => {
  localStorage.setItem(THEME, isDark() ? "light" : "dark")
  showTheme()
})
element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault()
  const token = tokenInput.value.trim().replace(/^bearer\s+/i, "")
  if (!/^[!-~]+$/.test(token)) return signOut("A token has no spaces, and only ASCII characters.")
  session.begin(token)
  void signIn()
})
element("sign-out").addEventListener("click", () => signOut())
element("skip").addEventListener("click", () => element("main").focus())
filterInput.addEventListener("input", showList)
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return
  event.preventDefault()
  filterInput.focus()
})
addEventListener("hashchange", route)
addEventListener("unauthorized", (event) => signOut(/** @type {CustomEvent<string>} */ (event).detail))

showTheme()
repeat(ENV_REFRESH_MS, () => view?.refresh())
repeat(LIST_REFRESH_MS, refreshList)
if (session.token()) void signIn()
else signOut()
