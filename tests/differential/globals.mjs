import buffer, { Buffer as Imported } from "node:buffer"
import nodeProcess, { cwd, env } from "node:process"
import { outcome, report } from "./report.mjs"

const each = (values, run) => values.map((value) => outcome(() => run(value)))
const ENCODINGS = ["utf8", "utf-8", "UTF8", "base64", "base64url", "hex", "latin1", "binary", "ascii", "utf16le", "ucs-2", undefined]
const PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash"
]

await report({
  process() {
    process.env.ADDED = 1
    const added = [env.ADDED, "ADDED" in env, Object.keys(env).includes("ADDED")]
    delete env.ADDED
    return [
      nodeProcess === process,
      cwd() === process.cwd(),
      cwd(),
      process.env.SEASON,
      env.BLANK,
      env.UNSET,
      "UNSET" in env,
      { ...env }.SEASON,
      added,
      env.ADDED
    ]
  },
  "Buffer.from": () => [
    ...ENCODINGS.map((encoding) =>
      each(["", "süß", "\ud800", "YQ", "Y Q==Yg", "-_+/", "61f", "6g", "C3bc"], (text) => Buffer.from(text, encoding))
    ),
    ...each([
      [1, 256, -1],
      Buffer.from("ab"),
      new String("ab"),
      new Uint16Array([258]),
      new Uint8Array([1, 2]).buffer,
      { type: "Buffer", data: [1] },
      1,
      null,
      undefined,
      {}
    ], (value) => Buffer.from(value))
  ],
  "Buffer.toString": () => [
    ...ENCODINGS.map((encoding) =>
      each(
        [[], [0xef, 0xbb, 0xbf, 97], [0xfb, 0xff], [0xe2, 0x82, 97]],
        (bytes) => Buffer.from(bytes).toString(encoding)
      )
    ),
    Buffer.from("abcd").toString("utf8", 1, 3),
    Buffer.from("abcd").subarray(1).toString("hex"),
    Buffer.from("abcd").slice(-1),
    `${Buffer.from("a")}`
  ],
  Buffer: () => [
    Imported === Buffer,
    buffer.Buffer === Buffer,
    Buffer.from("a") instanceof Uint8Array,
    Buffer.from("a") instanceof Buffer,
    JSON.stringify(Buffer.from("a")),
    ...[undefined, 2, 4].map((length) => Buffer.concat([Buffer.from("a"), new Uint8Array([1, 2])], length)),
    Buffer.concat([]),
    outcome(() => Buffer.concat(["a"])),
    Buffer.byteLength("süß"),
    Buffer.byteLength("YQ==", "base64"),
    Buffer.byteLength("61", "hex"),
    Buffer.byteLength(new Uint16Array(2)),
    Buffer.from("ab").indexOf(98)
  ],
  "Buffer copies": () => {
    const original = Buffer.from("abc")
    const copy = Buffer.from(original)
    const shared = Buffer.from(original.buffer, original.byteOffset + 1, 2)
    original[1] = 0
    const copied = (...range) => {
      const target = Buffer.alloc(3)
      return [Buffer.from("wxyz").copy(target, ...range), target]
    }
    return [copy, shared, ...each([[], [1], [0, 2], [1, 1, 2], [5], [0, 3, 1], [-1]], (range) => copied(...range))]
  },
  "Buffer statics": () => [
    ...each([Buffer.from(""), new Uint8Array(1), "a", null], Buffer.isBuffer),
    ...each(["HEX", "ucs2", "utf7", "", "toString", undefined], Buffer.isEncoding),
    ...each([[0], [2], [5, "ab"], [3, "YQ==", "base64"], [2, 257], [2, ""], [-1], ["2"]], (args) => Buffer.alloc(...args)),
    Buffer.allocUnsafe(3).length,
    outcome(() => Buffer.from("a", "utf7")),
    ["b", "ab", "", "a", "\0", "a\0"].map((text) => Buffer.from(text)).sort(Buffer.compare)
  ],
  "Buffer comparing": () => [
    ...each([Buffer.from("ab"), new Uint8Array([97, 98]), Buffer.from("a"), "ab"], (other) => Buffer.from("ab").equals(other)),
    ...each([[], [1], [0, 1, 1, 2]], (range) => Buffer.from("ab").compare(Buffer.from("ba"), ...range)),
    ...["indexOf", "lastIndexOf", "includes"].map((method) =>
      each(
        [["ab"], ["ab", 1], ["ab", -2], ["ab", -9], ["ab", 9], ["6162", "hex"], [""], ["", 9], [99], ["x"], [Buffer.from("ca")], [{}]],
        (args) => Buffer.from("abcab")[method](...args)
      )
    )
  ],
  "Buffer writing": () => {
    const after = (method, args) => {
      const bytes = Buffer.alloc(4)
      return [outcome(() => bytes[method](...args)), bytes]
    }
    const integers = ["UInt8", "Int8", "Uint16LE", "Int16BE", "UInt32BE", "Int32LE"]
    return [
      ...[["ab"], ["abcde", 1], ["abc", 1, 1], ["abcü"], ["6162", "hex"], ["ab", 1, "utf16le"], ["a", 5]].map((args) => after("write", args)),
      ...[["ab"], ["abc", 2], [7, 1, 2], ["61", "hex"], ["zz", "hex"], [1, 0, 5]].map((args) => after("fill", args)),
      ...integers.map((name) => [[100], [-2], [200, 1], [2 ** 32]].map((args) => after(`write${name}`, args))),
      ...integers.map((name) => each([undefined, 1, 4], (offset) => Buffer.from([9, 255, 254, 1, 2]).subarray(1)[`read${name}`](offset)))
    ]
  },
  text: () => [
    ...each(["süß", "\ud800", undefined, 1], (text) => new TextEncoder().encode(text)),
    new TextEncoder().encoding,
    new TextDecoder().decode(),
    ...[undefined, { fatal: true }, { ignoreBOM: true }].map((options) =>
      each(
        [[0xef, 0xbb, 0xbf, 97], [0xff], [0xef, 0xbf, 0xbd]],
        (bytes) => new TextDecoder("utf-8", options).decode(new Uint8Array(bytes).buffer)
      )
    )
  ],
  btoa: () => each(["", "fig", "ÿ\0", "€", 1], btoa),
  atob: () => each(["", "/wA=", "YQ", " Y Q = = ", "YQ=", "Y", "Y-==", "YR==", "YQ==YQ=="], atob),
  structuredClone() {
    const shared = { a: 1 }
    const looped = { shared, again: [shared] }
    looped.self = looped
    const copy = structuredClone(looped)
    const values = [
      1n,
      undefined,
      new Date(0),
      new Map([[{ a: 1 }, new Set([2])]]),
      new Uint8Array([1, 2]).subarray(1),
      Buffer.from([1]),
      new RangeError("r"),
      new Error("e"),
      new (class {
        a = 1
      })(),
      {
        get a() {
          return 1
        }
      },
      { f() {} },
      Symbol("s"),
      Promise.resolve(),
      JSON.parse('{"__proto__": 1}')
    ]
    return [
      copy.self === copy,
      copy.shared === copy.again[0],
      copy.shared === shared,
      String(structuredClone(/a/gi)),
      ...each(values, (value) => structuredClone(value))
    ]
  },
  URL: () => [
    ...each(
      [
        "HTTPS://u:p w@Shop.Example:443/a/../b c?q=ü#h",
        "http://[::1]:8080",
        "oci://registry.example/chart",
        "mailto:a@example.com",
        "file:///a",
        "https://bücher.example",
        "a",
        ""
      ],
      (text) => PARTS.map((part) => new URL(text)[part])
    ),
    ...each(["../c", "//other.example", "?q"], (text) => new URL(text, new URL("https://example.com/a/b"))),
    URL.canParse("a"),
    URL.canParse("a", "b:/"),
    URL.parse("a"),
    Object.keys(new URL("a:b")),
    `${new URL("a:b")}`
  ],
  "URL setters": () =>
    PARTS.filter((part) => part !== "origin").map((part) =>
      each(
        ["", "http", "81", "a b", "new.example", "https://new.example"],
        (value) => Object.assign(new URL("https://u:p@example.com:8443/a?b#c"), { [part]: value })
      )
    ),
  URLSearchParams: () =>
    each([undefined, "?a=1&&b=%C3%BC+%ff%&a&=x=y", { b: 1, a: "~*'()! &" }, [["a", "1"]], new Map([["a", "\ud800"]]), [[
      "a"
    ]]], (init) => {
      const params = new URLSearchParams(init)
      const before = [
        String(params),
        [...params],
        [...params.keys()],
        [...params.values()],
        params.size,
        params.get("a"),
        params.getAll("a"),
        params.has("a", "1")
      ]
      params.append("c", 3)
      params.set("a", "set")
      params.delete("b")
      params.sort()
      const visited = []
      params.forEach((value, name) => visited.push(name + value))
      return [before, visited]
    }),
  searchParams() {
    const url = new URL("https://example.com/?a=1 2")
    const { searchParams } = url
    searchParams.append("b", "x y")
    const appended = url.href
    url.search = "c=3"
    const replaced = [...searchParams]
    searchParams.delete("c")
    return [appended, replaced, url.href]
  },
  localeCompare() {
    const ascii = Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i))
    const names = [
      "",
      "api",
      "Api",
      "API",
      "api-2",
      "api-10",
      "api-02",
      "api_1",
      "api.b",
      "api1",
      "apia",
      "résumé",
      "resume",
      "Résume",
      "resumes",
      ..."äàáâãåāăąçčñöőż"
    ]
    return [ascii, names].flatMap((texts) =>
      [undefined, { numeric: true }].map((options) => texts.toSorted((a, b) => a.localeCompare(b, "en", options)))
    )
  },
  console() {
    console.error(
      "%s is %d%%, %j",
      "a",
      1,
      { b: 2 },
      ["c", 1n, null],
      { d: { "e-f": undefined } },
      new Map([[1, new Set([2])]]),
      -0
    )
    return []
  }
})
