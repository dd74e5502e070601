// The dependency graph as a picture: providers on the left, and an arrow to each module that needs them.

import { html, note, paged, plural, svg, table } from "./dom.js"

/**
 * @typedef {{ name: string, needs: string[], provides: string[] }} Module
 * @typedef {{ from: string, to: string, keys: string[] }} Edge
 * @typedef {{ module?: Module, column: number, before: Slot[], y: number }} Slot
 *   A place in a column: a module's box, or a lane that keeps one provider's arrows clear of the boxes.
 */

const BOX = { width: 168, height: 46 }
const GAP = { across: 64, down: 14, lane: 8 }
const MARGIN = 16
const LONGEST_LABEL = 20
const MOST_DRAWN = 300
/** A picture that would have to shrink further scrolls instead. */
const SMALLEST_SCALE = 0.75

/** @param {Slot} slot */
const left = (slot) => MARGIN + slot.column * (BOX.width + GAP.across)

/** @param {Slot} slot */
const height = (slot) => (slot.module ? BOX.height : GAP.lane) + GAP.down

/**
 * Puts each module one column after its last provider. Modules come in list order, so providers are placed first.
 * @param {Module[]} modules
 * @param {Edge[]} edges
 */
function arrange(modules, edges) {
  /** For each module: its box, then its lane in each later column. @type {Map<string, Slot[]>} */
  const tracks = new Map()
  /** @type {{ edge: Edge, slots: Slot[] }[]} */
  const routes = []
  /** @type {Slot[]} */
  const slots = []
  const incoming = Map.groupBy(edges, (edge) => edge.to)
  for (const module of modules) {
    const sources = (incoming.get(module.name) ?? []).flatMap((edge) => {
      const track = tracks.get(edge.from)
      return track ? [{ edge, track }] : []
    })
    /** @type {Slot} */
    const box = { module, column: Math.max(0, ...sources.map(({ track }) => track[0].column + 1)), before: [], y: 0 }
    for (const { edge, track } of sources) {
      const length = box.column - track[0].column
      while (track.length < length) {
        track.push({ column: track[0].column + track.length, before: track.slice(-1), y: 0 })
        slots.push(track[track.length - 1])
      }
      box.before.push(track[length - 1])
      routes.push({ edge, slots: [...track.slice(0, length), box] })
    }
    slots.push(box)
    tracks.set(module.name, [box])
  }
  const columns = [...Map.groupBy(slots, (slot) => slot.column)].toSorted(([a], [b]) => a - b)
  return { columns: columns.map(([, column]) => column), routes }
}

/** Orders each column by where its arrows come from, and centres it. @param {Slot[][]} columns @returns {number} */
function stack(columns) {
  /** @param {Slot[]} column */
  const total = (column) => column.reduce((sum, slot) => sum + height(slot), 0)
  /** @param {Slot} slot */
  const pull = ({ before }) => before.reduce((sum, slot) => sum + slot.y, 0) / (before.length || 1)
  const tallest = Math.max(...columns.map(total))
  for (const column of columns) {
    let top = MARGIN + (tallest - total(column)) / 2
    for (const slot of column.toSorted((a, b) => pull(a) - pull(b))) {
      slot.y = top + height(slot) / 2
      top += height(slot)
    }
  }
  return tallest + 2 * MARGIN
}

/** @param {Slot[]} slots */
function curve(slots) {
  const bends = slots.slice(1).map((slot, index) => {
    const middle = left(slot) - GAP.across / 2
    const end = slot.module ? `${left(slot) - 7},${slot.y} h6` : `${left(slot)},${slot.y} h${BOX.width}`
    return `C${middle},${slots[index].y} ${middle},${slot.y} ${end}`
  })
  return `M${left(slots[0]) + BOX.width},${slots[0].y} ${bends.join(" ")}`
}

/** @param {Module} module */
const description = ({ name, needs, provides }) =>
  `${name} needs ${needs.join(", ") || "nothing"}; it provides ${provides.join(", ") || "nothing"}.`

/** @param {Slot} slot @param {Module} module */
function boxView(slot, module) {
  const letters = Array.from(module.name)
  const label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : module.name
  const transform = `translate(${left(slot)},${slot.y - BOX.height / 2})`
  return svg(
    "g",
    { class: "module", transform, tabindex: 0, role: "img", "aria-label": description(module) },
    svg("rect", { ...BOX, rx: 8 }),
    svg("text", { x: 12, y: 20 }, label),
    svg("text", { x: 12, y: 36, class: "detail" }, `needs ${module.needs.length} · provides ${module.provides.length}`)
  )
}

/** @param {{ modules: Module[], edges: Edge[] }} graph */
export function graphView({ modules, edges }) {
  if (modules.length === 0) return note("This env is not built from modules.")
  if (modules.length > MOST_DRAWN) {
    /** @param {Module} module */
    const row = ({ name, needs, provides }) => [name, needs.join(", "), provides.join(", ")]
    return paged(modules, (page) => [table(["Module", "Needs", "Provides"], page.map(row))])
  }
  const { columns, routes } = arrange(modules, edges)
  const size = { width: 2 * MARGIN + columns.length * (BOX.width + GAP.across) - GAP.across, height: stack(columns) }
  const hint = `${plural(modules.length, "module")}. Point at one, or reach it with Tab, to see what it needs and provides.`
  const caption = html("figcaption", {}, hint)
  const arrows = routes.map(({ edge, slots }) =>
    svg("path", { class: "edge", d: curve(slots), "marker-end": "url(#arrow)" }, svg("title", {}, edge.keys.join("\n")))
  )
  /** @param {Module | undefined} module */
  const highlight = (module) => {
    caption.textContent = module ? description(module) : hint
    routes.forEach(({ edge }, index) => arrows[index].classList.toggle("lit", module?.name === edge.from || module?.name === edge.to))
  }
  const boxes = columns.flat().flatMap((slot) => {
    const { module } = slot
    if (!module) return []
    const box = boxView(slot, module)
    for (const event of ["focus", "pointerenter"]) box.addEventListener(event, () => highlight(module))
    for (const event of ["blur", "pointerleave"]) box.addEventListener(event, () => highlight(undefined))
    return [box]
  })
  const head = { id: "arrow", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" }
  const marker = svg("marker", head, svg("path", { d: "M0,0 L8,4 L0,8 z" }))
  const frame = { width: size.width, viewBox: `0 0 ${size.width} ${size.height}` }
  const picture = svg("svg", { ...frame, role: "group", "aria-label": "Dependency graph" }, marker, arrows, boxes)
  picture.style.minWidth = `${size.width * SMALLEST_SCALE}px`
  return html("figure", {}, html("div", { class: "picture" }, picture), caption)
}
