// Installs the globals that project code can use, and makes the well-known ones that it cannot use say so.

import { Buffer } from "../node/buffer.ts"
import process from "../node/process.ts"
import { structuredClone } from "./clone.ts"
import { console } from "./console.ts"
import { unsupported } from "./guard.ts"
import { installJsonParse } from "./json.ts"
import { installLocaleMethods } from "./locale.ts"
import { URLSearchParams } from "./search-params.ts"
import { atob, btoa, TextDecoder, TextEncoder } from "./text.ts"
import { URL } from "./url.ts"

const OFFERED = {
  atob,
  btoa,
  Buffer,
  console,
  process,
  structuredClone,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams
}

const REFUSED = [
  "require",
  "__dirname",
  "__filename",
  "global",
  "Bun",
  "Intl",
  "crypto",
  "navigator",
  "WebAssembly",
  "fetch",
  "Request",
  "Response",
  "Headers",
  "FormData",
  "Blob",
  "WebSocket",
  "Worker",
  "AbortController",
  "AbortSignal",
  "EventTarget",
  "ReadableStream",
  "WritableStream",
  "TransformStream",
  "setTimeout",
  "setInterval",
  "setImmediate",
  "clearTimeout",
  "clearInterval",
  "clearImmediate"
]

function define(name: string, value: unknown): void {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true })
}

for (const [name, value] of Object.entries(OFFERED)) define(name, value)

for (const name of REFUSED) {
  Object.defineProperty(globalThis, name, {
    get() {
      throw unsupported(name)
    },
    set(value) {
      define(name, value)
    },
    configurable: true
  })
}

installJsonParse()
installLocaleMethods()
