// Prints what each case gives, in a form that does not depend on the engine. The scripts beside this file run twice, in
// konfig and in Node with the real packages, and tests/konfig/runtime.rs compares the lines.

function show(value) {
  if (typeof value === "bigint") return `${value}n`
  if (typeof value === "string") return JSON.stringify(value)
  if (typeof value === "function") return "function"
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value)
  if (value instanceof Error || value._tag === "ConfigError") return showError(value)
  if (Array.isArray(value)) return `[${Array.from(value, show).join(", ")}]`
  if (value instanceof Uint8Array) return `${value.constructor.name}(${value.join(" ")})`
  if (value instanceof Map || value instanceof Set) return value.constructor.name + show([...value])
  if (typeof value.toJSON === "function") return showData(value, value.toJSON())
  return `{${Object.keys(value).map((key) => `${key}: ${show(value[key])}`).join(", ")}}`
}

/** Looks inside the containers, as their JSON would hide the class of what they hold. */
function showData(value, json) {
  if (!["Exit", "Option", "Result"].includes(json?._id)) return `json ${show(json)}`
  const field = ["success", "failure", "cause", "value"].find((name) => name in value)
  return `${json._id}.${value._tag}(${show(value[field])})`
}

/** Engines word their own errors differently, so those are compared by code or class. */
function showError(error) {
  if (typeof error.code === "string") return `<${error.code}>`
  const isWorded = error.name === "Error" || error._tag !== undefined
  return isWorded ? `<${error.name} ${error._tag} ${JSON.stringify(error.message ?? "")}>` : `<${error.name}>`
}

/** The result of `run`, or what it throws. */
export function outcome(run) {
  try {
    return run()
  } catch (thrown) {
    return { thrown }
  }
}

export function throws(run) {
  try {
    run()
    return false
  } catch {
    return true
  }
}

/** A case gives a list of observations. One that throws ends the script, so a mistake in a case cannot pass. */
export async function report(cases) {
  for (const [name, run] of Object.entries(cases)) {
    const observations = await run()
    observations.forEach((value, index) => console.error(`${name} #${index}: ${show(value)}`))
  }
  console.error("end")
}
