// The view of one env: its state, the box to preview a ref, and the reports.

import { about, linkTo } from "./api.js"
import { badge, commitId, html, note, plural, time, update } from "./dom.js"
import { graphView } from "./graph.js"
import { commitsView, diffView, validationView } from "./reports.js"

/** @typedef {import("./api.js").Env} Env */
/** @typedef {import("./api.js").EnvName} EnvName */

const STEPS = ["Fetched", "Rendered", "Validated", "Published"]
/** The answers that say "not now": the next refresh asks again. */
const RETRIED = new Set([0, 429, 503])

/** @param {Env} env @param {string} type */
const condition = (env, type) => env.status.conditions?.find((found) => found.type === type)

/** @param {Env} env */
export const readiness = (env) => condition(env, "Ready")

/** @param {import("./api.js").Counts | undefined} diff */
export function counts(diff) {
  if (!diff) return ""
  /** @param {keyof import("./api.js").Counts} kind @param {string} sign */
  const part = (kind, sign) => html("span", { class: diff[kind] > 0 ? kind : "quiet" }, `${sign}${diff[kind]}`)
  const title = `Files: ${diff.added} added, ${diff.changed} changed, ${diff.removed} removed`
  return html("span", { class: "counts", title }, part("added", "+"), " ", part("changed", "~"), " ", part("removed", "-"))
}

/** @param {Env} env @param {string} type */
function step(env, type) {
  const found = condition(env, type)
  const isWaiting = found?.reason === "DiffNonEmpty"
  const [kind, sign] =
    found?.status === "True" ? ["passed", "✓"] : isWaiting ? ["waiting", "…"] : found?.status === "False" ? ["failed", "✕"] : ["unknown", "–"]
  const mark = html("span", { class: "mark", role: "img", "aria-label": found?.status ?? "Unknown" }, sign)
  const reason = found?.status === "False" && html("code", {}, found.reason)
  const brief = found?.message.replaceAll(/\b([0-9a-f]{7})[0-9a-f]{33}\b/g, "$1") ?? "not reached yet"
  const message = html("p", { class: "clamped", title: found?.message }, brief)
  return html("li", { class: `step ${kind}` }, html("h3", {}, mark, type, reason), message)
}

/** @param {string} title @param {string} message */
const alert = (title, message) => html("div", { class: "alert", role: "alert" }, html("strong", {}, title), html("pre", {}, message))

/** @param {unknown} error */
const failure = (error) => (error instanceof Error ? alert(error.name, error.message) : alert("Error", String(error)))

/** @param {Env} env */
function summary(env) {
  const { status } = env
  const ready = readiness(env)
  /** @param {string} term @param {import("./dom.js").Child[]} parts */
  const fact = (term, ...parts) => html("div", {}, html("dt", {}, term), html("dd", {}, parts))
  /** @param {string} name */
  const branch = (name) => html("code", { class: "branch" }, name)
  const files = typeof status.files === "number" && `${plural(status.files, "file")} in ${status.path ?? "."}`
  return html(
    "div",
    { class: "stack" },
    html(
      "header",
      {},
      html("h1", {}, html("span", { class: "quiet" }, `${env.namespace} / `), env.name),
      badge(env.state),
      env.mode === "DiffOnly" && badge("plain", "diff only"),
      ready && html("span", { class: "quiet" }, "since ", time(ready.lastTransitionTime))
    ),
    html(
      "dl",
      { class: "facts" },
      fact("Source", env.sourceUrl, branch(env.sourceRef), commitId(status.attemptedCommit ?? status.sourceCommit)),
      fact("Target", env.targetUrl !== env.sourceUrl && env.targetUrl, branch(env.targetBranch), commitId(status.renderedCommit), files)
    ),
    ready?.status === "False" && alert(ready.reason, ready.message),
    html("ol", { class: "steps", "aria-label": "Conditions" }, STEPS.map((type) => step(env, type)))
  )
}

/** A card that shows one route's answer. An answer that a later request has overtaken is dropped. @param {string} id */
function panel(id, title = "") {
  const heading = html("h2", { id: `${id}-heading` }, title)
  const body = html("div", { class: "body" }, note("Loading…"))
  const element = html("section", { id, class: "card", "aria-labelledby": heading.id }, heading, body)
  let latest = 0
  return {
    element,
    heading,
    /**
     * @template T
     * @param {Promise<T>} answer
     * @param {(answer: T) => Element} view
     */
    async fill(answer, view) {
      const request = ++latest
      element.ariaBusy = "true"
      const content = await answer.then(view).catch(failure)
      if (request !== latest) return
      update(body, content)
      element.ariaBusy = "false"
    }
  }
}

/** @param {Env} env @param {string} ref */
function diffTitle(env, ref) {
  if (ref) return `Preview of ${ref} against ${env.targetBranch}`
  const isPending = env.mode === "DiffOnly" || condition(env, "Published")?.status === "False" || !env.status.renderedCommit
  return isPending ? "Pending change" : "Last published change"
}

/** @param {EnvName} name @param {(env: Env) => void} onEnv Hears of each fresh copy of the env. */
export function envView(name, onEnv) {
  const top = html("div")
  const placeholder = "branch, tag, commit or refs/pull/7/head"
  const input = html("input", { id: "ref", placeholder, autocomplete: "off", spellcheck: "false" })
  const leave = html("a", { id: "leave-preview", href: linkTo(name) }, "Leave the preview")
  const label = html("label", { for: "ref" }, "Preview a ref")
  const form = html("form", { class: "preview" }, label, input, html("button", { class: "primary" }, "Preview"), leave)
  const diff = panel("diff", "Change")
  const validation = panel("validation", "Validation")
  const graph = panel("graph", "Dependencies")
  const commits = panel("commits", "Rendered commits")
  const reports = html("div", { class: "stack" }, form, diff.element, validation.element, graph.element, commits.element)

  let ref = ""
  /** The status that the reports were loaded for; empty if they are due. */
  let loadedFor = ""

  /** @param {Env} env */
  async function loadReports(env) {
    const asked = ref
    diff.heading.textContent = diffTitle(env, asked)
    const compared = about(name, "/diff", asked)
    // The first request renders the ref; the other two are then answered from that render.
    /** @param {string} route */
    const afterwards = (route) => compared.catch(() => {}).then(() => about(name, route, asked))
    const answers = [compared, afterwards("/validation"), afterwards("/graph"), about(name, "/commits")]
    void diff.fill(answers[0], diffView)
    void validation.fill(answers[1], validationView)
    void graph.fill(answers[2], graphView)
    void commits.fill(answers[3], commitsView)
    const problems = await Promise.all(answers.map((answer) => answer.then(() => undefined, (problem) => problem)))
    if (asked !== ref) return
    // When nothing rendered, the conditions or the diff have already said why.
    validation.element.hidden = graph.element.hidden = Boolean(problems[1] && (problems[0] || problems[1].status === 422))
    if (problems.some((problem) => problem && RETRIED.has(problem.status))) loadedFor = ""
  }

  async function refresh() {
    /** @type {Env} */
    let env
    try {
      env = await about(name)
    } catch (error) {
      return update(top, failure(error))
    }
    update(top, summary(env))
    onEnv(env)
    const status = JSON.stringify(env.status)
    if (status === loadedFor) return
    loadedFor = status
    await loadReports(env)
  }

  /** @param {string} wanted The ref to preview, or nothing. */
  function show(wanted) {
    ref = input.value = wanted
    leave.hidden = !ref
    loadedFor = ""
    return refresh()
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault()
    const wanted = input.value.trim()
    if (wanted === ref) void show(ref)
    else location.hash = linkTo(name, wanted)
  })
  return { link: linkTo(name), element: html("div", { class: "view" }, top, reports), show, refresh }
}
