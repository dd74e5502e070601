// The module `konfig:host`: everything that the built-in packages ask of Rust (src/eval/host/).
// Project code cannot import it. Relative paths start at the working folder, and every read is
// recorded as an input of the render.

/** What host calls throw or reject with: an `Error` that also holds the fields of the contract's class for `_tag`. */
export interface HostError extends Error {
  readonly _tag?: string
  /** For file errors: `ENOENT`, `EACCES`, `EISDIR`, `ENOTDIR`, `EFBIG` or `EIO`. */
  readonly code?: string
  readonly cause?: HostError
  readonly [field: string]: unknown
}

// Files and the environment

export function readBytes(path: string): Uint8Array
/** UTF-8 as Node reads it: a BOM stays, and bad bytes become U+FFFD. */
export function readText(path: string): string
/** For YAML and other documents: drops a BOM, reads UTF-16 that has one, and refuses bad bytes. */
export function readDocument(path: string): string
/** Names, sorted. */
export function readDir(path: string): string[]
/** `undefined` for a path that does not exist. */
export function stat(path: string): { readonly type: "File" | "Directory"; readonly size: number } | undefined
export function cwd(): string
export function env(name: string): string | undefined
export function envNames(): string[]
/** Makes the order of the flags an input of the build cache. */
export function usedFlagOrder(): void

// Reporting

/** One line on standard error. */
export function log(text: string): void
/** A warning of the render; the host adds the `warning:` prefix. */
export function warn(text: string): void
/** A warning of a named check, which users can silence or deny. The glob of a silence may match `subject`. */
export function report(check: "dropped" | "empty-file" | "not-rendered", subject: string, text: string): void
/** Whether the project's edition has this rule of src/base/edition.rs. */
export function hasRule(rule: "useNewerOptions" | "refuseDropped" | "keepNulls" | "keepSopsOrder" | "sopsRulesByName"): boolean
/**
 * Gives the warning `unknown-option`, or throws a `RenderError` if the edition refuses such options. The place is the
 * call of `builder` in the project's innermost frame of `stack`.
 */
export function unknownOption(builder: string, path: string, problem: string, stack: string): void
/** Whether `table` plainly allows all of `options`. If not, they may still be fine. */
export function isAllKnown(options: unknown, table: object): boolean
/** The candidate that `word` is most likely a misspelling of, if any is close. */
export function nearest(word: string, candidates: readonly string[]): string | undefined
/** Adds one module to the dependency graph, in list order. Keys are `<Kind>:<name>`. An empty `name` is the group's `provides`. */
export function recordModule(name: string, needs: readonly string[], provides: readonly string[]): void
/** Marks plaintext that must not appear in any error, warning or log line. */
export function conceal(plaintext: string): void

// Bytes and URLs

export type Encoding = "utf8" | "base64" | "base64url" | "hex"
/** Lenient, as `Buffer.from` is. */
export function textToBytes(text: string, encoding: Encoding): Uint8Array
export function bytesToText(bytes: Uint8Array, encoding: Encoding): string
export function hash(algorithm: "sha256" | "sha1" | "sha512" | "md5", data: Uint8Array): Uint8Array

export type UrlPart =
  | "href" | "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash"
export type UrlParts = Readonly<Record<UrlPart | "origin", string>>
/** `undefined` for text that is no URL. */
export function parseUrl(input: string, base: string | undefined): UrlParts | undefined
/** The WHATWG setter for `part`; `undefined` only for a bad `href`. */
export function setUrlPart(href: string, part: UrlPart, value: string): UrlParts | undefined

// YAML and diffs

/** Stable YAML, ending in one line break. */
export function serializeYaml(value: unknown): string
/** Throws for an empty kind or name. */
export function fileNameFor(kind: string, name: string): string
/** One value per document, `null` for an empty one. `core` is the YAML 1.2 core schema. Throws `YamlParseError`, which never quotes the text. */
export function parseYaml(text: string, dialect: "kubectl" | "core"): unknown[]
/** The keys of one mapping, in the order of the text. `path` holds the keys and list positions that lead to it. */
export function yamlKeys(text: string, path: readonly string[]): string[]
/** Whether `pattern`, in Go's syntax, finds a match in any of `texts`. `undefined` if the pattern is not valid. */
export function matchesGoRegex(pattern: string, texts: readonly string[]): boolean | undefined
/**
 * Calls `visit` with a copy of each object in the text, and gives the YAML of all that it returned. `undefined` if each
 * came back as it was. What is no object, or no YAML, is passed over.
 */
export function mapYaml(text: string, visit: (object: any) => unknown[]): string | undefined
/** Like `mapYaml`, for an object that was made in code. */
export function mapData(object: object, visit: (object: any) => unknown[]): object[] | undefined
export function redact(value: unknown, parentKey: string | undefined, normalizeNumerics: boolean): unknown
export function diffFiles(left: Readonly<Record<string, string>>, right: Readonly<Record<string, string>>, normalizeNumerics: boolean): unknown
export function formatDiff(result: unknown, format: "summary" | "detail" | "json"): string

// What a team has for Argo CD (src/estate/). Relative paths start at the folder of konfig.json.

export interface Yaml {
  readonly _tag: "RawYaml"
  readonly content: string
  readonly origin?: string | undefined
}
/** The files of a folder that hold objects, by the rules of Argo CD's directory source. */
export function readDirectory(options: object): Yaml[]
/** `texts` without the objects that a later one replaces. An object without a namespace is in `namespace`. */
export function lastCopies(texts: readonly Yaml[], namespace: string, subject: string): Yaml[]
/** One `Loaded` of src/estate/load.rs for each module. */
export function loadApplications(options: object): unknown[]

// Programs. Each call runs beside the others, and rejects with a `HostError`.

/** `TemplatedRelease` of core/internal/helm.ts without its `values`, and these. */
export interface HelmRelease {
  /** That of the render context. */
  readonly k8sVersion?: string | undefined
  /** Tells releases of one chart, name and namespace apart, so that each draws random values of its own. */
  readonly copy: number
}
/**
 * The text of each document, starting with `---`. The host applies `toJSON`, Map and Set in `values`. `stack` is that of the project's call.
 * Rejects with `HelmVersionTooLow`, `YamlParseError`, or `HelmRenderError` caused by `HelmDigestMismatch`, `ProcessError` or a refusal.
 */
export function helmRelease(release: HelmRelease, values: unknown, stack: string): Promise<string[]>
export function helmCacheFileName(chart: string, version: string, digest: string | undefined): string
/** Throws `HelmDigestMismatch`. */
export function verifyChartDigest(chart: string, version: string, digest: string, path: string): void

/** The text of each object, starting with `---`. Rejects with `KustomizeRenderError`. */
export function kustomizeBuild(source: { readonly path: string; readonly top: string | undefined; readonly argoCD: object | undefined }): Promise<string[]>

/** The next three give standard output, and reject with `ProcessError`, also for blank output. */
export function sopsDecrypt(file: string): Promise<string>
/**
 * `recipients` holds flag and value in turn. `secretDataOnly` adds the backend's `--config` and `--encrypted-regex`.
 * The first of `names` that a rule of `.sops.yaml` matches becomes `--filename-override`.
 */
export function sopsEncrypt(plaintextYaml: string, recipients: readonly string[], secretDataOnly: boolean, names: readonly string[]): Promise<string>
export function kubeseal(plainSecretYaml: string, certPath: string, scope: string): Promise<string>
/** Standard output, untrimmed. Rejects with `ProcessError`, or with `CommandNotAllowed` in the controller. */
export function runCommand(command: string, args: readonly string[]): Promise<string>
/** True in a preview that has no `envFrom` values: secret sources then give placeholders, and read and run nothing. */
export function usesPlaceholderSecrets(): boolean

/** Ends a `konfig run` script with this status once it has settled. */
export function setExitCode(code: number): void
