// The globals of project code, for editors and `tsc`. Where the DOM library declares one too, its declaration is used.

import type * as buffer from "./node/buffer.ts"
import type { Process } from "./node/process.ts"
import type { Console as OwnConsole } from "./runtime/console.ts"
import type * as params from "./runtime/search-params.ts"
import type * as text from "./runtime/text.ts"
import type * as url from "./runtime/url.ts"

type WithoutDom<Own> = typeof globalThis extends { onmessage: unknown } ? {} : Own

declare global {
  interface ImportMeta {
    url: string
    dirname: string
    filename: string
    dir: string
    path: string
  }

  interface Buffer extends buffer.Buffer {}
  interface Console extends WithoutDom<OwnConsole> {}
  interface TextDecoder extends WithoutDom<text.TextDecoder> {}
  interface TextEncoder extends WithoutDom<text.TextEncoder> {}
  interface URL extends WithoutDom<url.URL> {}
  interface URLSearchParams extends WithoutDom<params.URLSearchParams> {}

  var Buffer: buffer.BufferConstructor
  var console: Console
  var process: Process
  var TextDecoder: typeof globalThis extends { onmessage: unknown; TextDecoder: infer Dom } ? Dom
    : typeof text.TextDecoder
  var TextEncoder: typeof globalThis extends { onmessage: unknown; TextEncoder: infer Dom } ? Dom
    : typeof text.TextEncoder
  var URL: typeof globalThis extends { onmessage: unknown; URL: infer Dom } ? Dom : typeof url.URL
  var URLSearchParams: typeof globalThis extends { onmessage: unknown; URLSearchParams: infer Dom } ? Dom
    : typeof params.URLSearchParams

  function atob(base64: string): string
  function btoa(binary: string): string
  function structuredClone<T>(value: T): T
}
