import crypto, { createHash } from "node:crypto"
import fs, { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import promises, { readdir, readFile, stat } from "node:fs/promises"
import url, { fileURLToPath, pathToFileURL, URL as Imported } from "node:url"
import * as path from "path"
import { outcome, report } from "./report.mjs"

const each = (values, run) => values.map((value) => outcome(() => run(value)))
const PATHS = [
  "",
  ".",
  "..",
  "/",
  "//",
  "///",
  "a",
  "a/",
  "/a",
  "//a",
  "/a/",
  "a//b//",
  "./a",
  "../a/..",
  "/../a",
  "a/./b/../..",
  "a/../../b/",
  ".rc",
  ".rc.d",
  "a.",
  "a..b",
  "...",
  "/a.b/c",
  "/a/b.tar.gz/",
  "a/.."
]
const FILES = [
  "files/motto.txt",
  "files/deep",
  "files/none",
  "files/motto.txt/below",
  "",
  new URL(`${pathToFileURL("files")}/motto.txt`)
]
const described = (stats) => [stats.isFile(), stats.isDirectory(), stats.isFile() && stats.size]

await report({
  imports: () => [
    fs.readFileSync === readFileSync,
    promises.readFile === readFile,
    url.pathToFileURL === pathToFileURL,
    crypto.createHash === createHash,
    path.default.join === path.join,
    path.posix.posix.join === path.join,
    path.sep,
    Imported === URL
  ],
  "one path": () =>
    [path.normalize, path.dirname, path.basename, path.extname, path.parse, path.isAbsolute, path.resolve].flatMap((
      f
    ) => each([...PATHS, 1], f)),
  "two paths": () =>
    [path.join, path.resolve, path.relative].flatMap((f) =>
      PATHS.map((first) => each(PATHS, (second) => f(first, second)))
    ),
  suffixes: () =>
    [["a.ts", ".ts"], ["/b/.ts", ".ts"], [".ts", ".ts"], ["a.ts/", "s"], ["a.ts", ".js"], ["a", ""]].map((args) =>
      path.basename(...args)
    ),
  "no path": () => [path.join(), path.resolve()],
  fileURLToPath: () =>
    each([
      "file:///a%20b/%C3%BC",
      new URL("file://localhost/a/"),
      "file://host/a",
      "file:///a%2Fb",
      "https://example.com",
      "a",
      1
    ], fileURLToPath),
  pathToFileURL: () =>
    each(["/", "a/", "/a/../b", "/a b#c?d%e\\f\n", "/ü[]^|~`{}\"<>'&"], (text) => pathToFileURL(text)),
  readFileSync: () =>
    [undefined, "utf8", "utf-8", { encoding: "utf8" }, {}, null, "base64"].map((options) =>
      each(FILES, (file) => readFileSync(file, options))
    ),
  existsSync: () => each([...FILES, undefined], existsSync),
  readdirSync: () => each(["files", ...FILES], (folder) => readdirSync(folder).toSorted()),
  statSync: () => each(FILES, (file) => described(statSync(file))),
  promises: () =>
    Promise.all(
      FILES.flatMap((file) => [readFile(file), readFile(file, "utf8"), readdir(file), stat(file).then(described)]).map((
        read
      ) => read.catch((error) => error))
    ),
  hashes: () => [
    ...["sha256", "sha1", "sha512", "md5", "SHA256"].flatMap((name) =>
      ["hex", "base64", undefined].map((encoding) =>
        createHash(name).update("süß").update(new Uint16Array([258])).update("61", "hex").digest(encoding)
      )
    ),
    createHash("md5").digest("hex"),
    outcome(() => createHash("md5").update(1)),
    outcome(() => {
      const hash = createHash("md5")
      return [hash.digest(), hash.digest()]
    })
  ]
})
