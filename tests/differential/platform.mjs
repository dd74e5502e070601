import { Effect, FileSystem, Path } from "effect"
import { report } from "./report.mjs"

const { NodeRuntime, NodeServices } = await import(process.env.PLATFORM_MODULE ?? "@effect/platform-node")

const FILES = ["files/motto.txt", "files/deep", "files/none", "files/motto.txt/below"]

const run = (effect) => Effect.runPromise(Effect.provide(effect, NodeServices.layer))
const describeError = ({ _tag, message, reason }) =>
  Effect.succeed([_tag, message, reason._tag, reason.module, reason.method, reason.pathOrDescriptor])
const onFiles = (use, files = FILES) =>
  run(FileSystem.FileSystem.use((fs) => Effect.forEach(files, (file) => Effect.catch(use(fs, file), describeError))))

await report({
  readFileString: () => onFiles((fs, file) => fs.readFileString(file)),
  readFile: () =>
    onFiles((fs, file) =>
      Effect.map(fs.readFile(file), (bytes) => [bytes instanceof Uint8Array, ...bytes, bytes.toString()])
    ),
  exists: () => onFiles((fs, file) => fs.exists(file)),
  stat: () => onFiles((fs, file) => Effect.map(fs.stat(file), ({ type, size }) => [type, type === "File" && size])),
  readDirectory: () =>
    onFiles((fs, file) => Effect.map(fs.readDirectory(file), (names) => names.toSorted()), ["files", ...FILES]),
  recursive: () =>
    onFiles((fs, file) => Effect.map(fs.readDirectory(file, { recursive: true }), (names) => names.toSorted()), [
      "files"
    ]),
  path: () =>
    run(Effect.gen(function*() {
      const path = yield* Path.Path
      const refused = yield* Effect.flip(path.fromFileUrl(new URL("https://example.com")))
      return [
        path.sep,
        path.join("a", "../b"),
        path.parse("/a/b.c"),
        path.relative("a", "b"),
        yield* path.fromFileUrl(new URL("file:///a%20b")),
        refused._tag
      ]
    })),
  "no services by default": () => [Effect.runSyncExit(FileSystem.FileSystem), Effect.runSyncExit(Path.Path)],
  runMain: () => new Promise((resolve) => NodeRuntime.runMain(Effect.sync(() => resolve(["ran"]))))
})
