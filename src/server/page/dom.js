// Builds elements. A string always becomes a text node, so nothing from a repository can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {E}
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value))
  }
  for (const child of children.flat()) {
    if (child) element.append(child)
  }
  return element
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children)

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children)

/**
 * Replaces the content unless it is the same, so that a refresh keeps the focus and the selection.
 * @param {Element} parent
 * @param {Element} content
 */
export function update(parent, content) {
  if (parent.firstElementChild?.isEqualNode(content)) return
  const focused = parent.querySelector("a:focus")?.getAttribute("href")
  parent.replaceChildren(content)
  if (focused) [...parent.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus()
}

/** @param {string} text */
export const note = (text) => html("p", { class: "note" }, text)

/** @param {string} kind @param {string} text */
export const badge = (kind, text = kind) => html("span", { class: `badge ${kind}` }, text)

/** @param {string | null | undefined} id */
export const commitId = (id) => (id ? html("code", { class: "commit", title: id }, id.slice(0, 7)) : "")

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`

/** @param {string} instant */
export function time(instant) {
  const text = new Date(instant).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
  return html("time", { datetime: instant }, text)
}

/** @param {string[]} headings @param {Child[][]} rows */
export const table = (headings, rows) =>
  html(
    "table",
    {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)))))
  )

/**
 * A list that builds its items a page at a time.
 * @template T
 * @param {T[]} items
 * @param {(page: T[]) => Element[]} view
 */
export function paged(items, view) {
  const size = 200
  const more = html("button", { type: "button", class: "more" })
  const list = html("div", {}, more)
  let shown = 0
  const extend = () => {
    more.before(...view(items.slice(shown, shown + size)))
    shown += size
    more.textContent = `Show more (${items.length - shown} left)`
    if (shown >= items.length) more.remove()
  }
  more.addEventListener("click", extend)
  extend()
  return list
}
