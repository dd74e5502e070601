// Values as text, for the `toString` of data types and for error messages.

/** A one-line, JSON-like text that never throws. An object with its own idea of `toString` is asked. */
export function format(value: unknown, ancestors: readonly object[] = []): string {
  if (typeof value === "string") return JSON.stringify(value)
  if (typeof value === "bigint") return `${value}n`
  if (typeof value !== "object" || value === null) return String(value)
  if (ancestors.includes(value)) return "[Circular]"
  const inner = (member: unknown): string => format(member, [...ancestors, value])
  if (Array.isArray(value)) return `[${value.map(inner).join(",")}]`
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date"
  if (typeof value.toString === "function" && value.toString !== Object.prototype.toString) return value.toString()
  return `{${Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${inner(member)}`).join(",")}}`
}
