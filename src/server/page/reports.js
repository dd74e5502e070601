// The diff by field, the validation issues and the rendered commits.

import { badge, commitId, html, note, paged, plural, table, time } from "./dom.js"

/**
 * @typedef {"added" | "changed" | "removed" | "reordered"} Change
 * @typedef {{ path: string, change: Change, left?: unknown, right?: unknown, hidden?: boolean, lines?: string[] }} Field
 * @typedef {{ app: string, file: string, kind: string, namespace?: string, name: string, change: Change,
 *   movedFrom?: string, yaml?: string, fields?: Field[], risks?: string[] }} ChangedObject
 * @typedef {{ file: string, path: string, message: string, severity: string, check?: string }} Issue
 * @typedef {{ checked: number, unchecked: number }} Coverage
 */

/** @type {Record<string, string>} */
const LINE_KINDS = { "+": "added", "-": "removed", "@": "quiet" }

/** A string that could be taken for another value keeps its quotes. @param {unknown} value */
function shown(value) {
  const isPlain = typeof value === "string" && /^\S(.*\S)?$/.test(value) && !/^(true|false|null|[-+.\d]+)$/.test(value)
  return isPlain ? value : JSON.stringify(value, null, JSON.stringify(value).length > 80 ? 2 : 0)
}

/** @param {Field} field */
function fieldChange({ change, left, right, hidden, lines }) {
  if (hidden) return [html("span", { class: "quiet" }, `${change}; the value is secret`)]
  if (lines) return [html("pre", {}, lines.map((line) => html("span", { class: LINE_KINDS[line[0]] }, line)))]
  return [
    change !== "added" && html("del", {}, shown(left ?? null)),
    change !== "added" && change !== "removed" && " → ",
    change !== "removed" && html("ins", {}, shown(right ?? null))
  ]
}

/** @param {ChangedObject} object */
function objectView({ kind, namespace, name, change, file, movedFrom, yaml, fields = [], risks = [] }) {
  const title = html(
    "h4",
    {},
    badge(change),
    html("span", { class: "quiet" }, kind),
    namespace ? `${namespace}/${name}` : name,
    movedFrom !== undefined && html("span", { class: "quiet" }, `moved from ${movedFrom}`),
    html("code", { class: "file" }, file)
  )
  const rows = fields.map((field) => html("div", {}, html("dt", {}, field.path), html("dd", {}, fieldChange(field))))
  const warnings = risks.map((risk) => html("p", { class: "risk" }, html("strong", {}, "Risk "), risk))
  const content = yaml && html("details", {}, html("summary", {}, "YAML"), html("pre", {}, yaml))
  return html("article", { class: "object" }, title, warnings, content, rows.length > 0 && html("dl", { class: "fields" }, rows))
}

/** @param {{ objects: ChangedObject[], counts: import("./api.js").Counts, uncompared: number }} diff */
export function diffView({ objects, counts, uncompared }) {
  const files = counts.added + counts.changed + counts.removed
  const nothing = files === 0 ? "No changes." : `${plural(files, "file")} changed, but no object did.`
  // An app with a risky change comes first, so that it is never behind "Show more".
  const risky = new Set(objects.filter((object) => object.risks?.length).map((object) => object.app))
  const ordered = objects.toSorted((a, b) => Number(risky.has(b.app)) - Number(risky.has(a.app)))
  const list = paged(ordered, (page) =>
    [...Map.groupBy(page, (object) => object.app)].map(([app, members]) =>
      html("div", { class: "app" }, html("h3", {}, app || "."), members.map(objectView))
    )
  )
  const caveat = uncompared > 0 && note(`The secret values of ${plural(uncompared, "object")} could not be compared.`)
  return html("div", {}, objects.length > 0 ? list : note(nothing), caveat)
}

/** @param {Issue} issue */
function issueView({ severity, file, path, message, check }) {
  const place = html("code", { class: "quiet" }, [file, path, check].filter(Boolean).join(" · "))
  return html("div", { class: "issue" }, badge(severity), html("div", {}, html("p", {}, message), place))
}

/** @param {{ valid: boolean, issues: Issue[], objects: number, schema?: Coverage, kubeconform?: Coverage }} report */
export function validationView({ valid, issues, objects, schema, kubeconform }) {
  const errors = issues.filter((issue) => issue.severity === "error")
  const warnings = issues.filter((issue) => issue.severity !== "error")
  const unchecked = (schema ?? kubeconform)?.unchecked
  const verdict = [
    `${plural(objects, "object")}: ${plural(errors.length, "error")}, ${plural(warnings.length, "warning")}.`,
    unchecked ? ` ${unchecked} could not be checked against a schema.` : ""
  ]
  const list = paged([...errors, ...warnings], (page) => page.map(issueView))
  return html("div", {}, html("p", { class: valid ? "note" : "note bad" }, verdict), list)
}

/** @param {{ items: { commit: string, sourceCommit: string, subject: string, time: string }[] }} commits */
export function commitsView({ items }) {
  const rows = items.map((item) => [commitId(item.commit), item.subject, commitId(item.sourceCommit), time(item.time)])
  return rows.length > 0 ? table(["Commit", "Subject", "Source", "Time"], rows) : note("Nothing has been published yet.")
}
