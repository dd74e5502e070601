// Values as text for `console`, close to what Node prints, but always on one line.

const MAX_DEPTH = 4

/** The arguments of `console.log` as one text. A leading string may hold `%s`, `%d` and the like. */
export function formatArguments(args: readonly unknown[]): string {
  const rest = [...args]
  const parts = typeof rest[0] === "string" && rest.length > 1 ? [interpolate(rest.shift() as string, rest)] : []
  return [...parts, ...rest.map(plain)].join(" ")
}

function plain(value: unknown): string {
  return typeof value === "string" ? value : inspect(value, [])
}

/** Takes the arguments that it uses out of `rest`. */
function interpolate(template: string, rest: unknown[]): string {
  return template.replace(/%[%sdifjoOc]/g, (specifier) => {
    if (specifier === "%%") return "%"
    if (rest.length === 0) return specifier
    const value = rest.shift()
    switch (specifier) {
      case "%s":
        return plain(value)
      case "%d":
        return plain(typeof value === "bigint" ? value : Number(value))
      case "%i":
        return plain(typeof value === "bigint" ? value : parseInt(String(value)))
      case "%f":
        return plain(parseFloat(String(value)))
      case "%j":
        return String(JSON.stringify(value))
      case "%c":
        return ""
      default:
        return inspect(value, [])
    }
  })
}

function quote(text: string): string {
  const escaped = JSON.stringify(text)
  return text.includes("'") ? escaped : `'${escaped.slice(1, -1).replaceAll('\\"', '"')}'`
}

function inspect(value: unknown, ancestors: readonly object[]): string {
  if (typeof value === "string") return quote(value)
  if (typeof value === "bigint") return `${value}n`
  if (typeof value === "function") return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]"
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value)
  if (ancestors.includes(value)) return "[Circular]"
  if (ancestors.length > MAX_DEPTH) return Array.isArray(value) ? "[Array]" : "[Object]"
  return inspectObject(value, (member) => inspect(member, [...ancestors, value]))
}

function inspectObject(value: object, inner: (member: unknown) => string): string {
  if (Array.isArray(value)) return enclose("[", value.map(inner), "]")
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date"
  if (value instanceof RegExp) return String(value)
  if (value instanceof Set) return enclose(`Set(${value.size}) {`, [...value].map(inner), "}")
  if (value instanceof Map) {
    return enclose(`Map(${value.size}) {`, [...value].map(([key, member]) => `${inner(key)} => ${inner(member)}`), "}")
  }
  if (value instanceof Uint8Array) {
    return enclose(`${value.constructor.name}(${value.length}) [`, Array.from(value, String), "]")
  }
  const members = (): string[] =>
    Object.entries(value).map(([key, member]) => `${/^[A-Za-z_]\w*$/.test(key) ? key : quote(key)}: ${inner(member)}`)
  if (value instanceof Error) {
    return Object.keys(value).length === 0 ? String(value) : enclose(`${String(value)} {`, members(), "}")
  }
  if ("toJSON" in value && typeof value.toJSON === "function" && !Object.hasOwn(value, "toJSON")) {
    const json: unknown = value.toJSON()
    return typeof json === "string" ? json : inner(json)
  }
  const name = Object.getPrototypeOf(value)?.constructor?.name ?? "Object"
  return enclose(name === "Object" ? "{" : `${name} {`, members(), "}")
}

function enclose(open: string, parts: readonly string[], close: string): string {
  return parts.length === 0 ? open + close : `${open} ${parts.join(", ")} ${close}`
}
