// Projects read images.json with `JSON.parse(readFileSync(…))`, and that must not depend on the editor that saved it.

/** Makes `JSON.parse` skip a byte order mark, and name UTF-16 that was read as UTF-8. */
export function installJsonParse(): void {
  const parse = JSON.parse
  JSON.parse = (text: string, reviver?: Parameters<typeof parse>[1]): unknown => {
    if (typeof text !== "string") return parse(text, reviver)
    if (text.startsWith("\uFFFD\uFFFD") || text[0] === "\0" || text[1] === "\0") {
      throw new SyntaxError("the JSON looks like UTF-16 that was read as UTF-8; save the file as UTF-8")
    }
    return parse(text.startsWith("\uFEFF") ? text.slice(1) : text, reviver)
  }
}
