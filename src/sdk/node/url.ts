// `node:url`

import { withCode, wrongType } from "../runtime/errors.ts"
import { guard } from "../runtime/guard.ts"
import { URLSearchParams } from "../runtime/search-params.ts"
import { URL } from "../runtime/url.ts"
import { resolve } from "./path.ts"

export { URL, URLSearchParams }

export function fileURLToPath(url: string | { readonly href: string }): string {
  if (typeof url !== "string" && !(url instanceof URL)) throw wrongType("url", "a string or a URL", url)
  const { protocol, hostname, pathname } = typeof url === "string" ? new URL(url) : url
  if (protocol !== "file:") throw withCode(new TypeError("The URL must be of scheme file"), "ERR_INVALID_URL_SCHEME")
  if (hostname !== "") {
    throw withCode(new TypeError('File URL host must be "localhost" or empty'), "ERR_INVALID_FILE_URL_HOST")
  }
  if (/%2f/i.test(pathname)) {
    throw withCode(new TypeError("File URL path must not include encoded / characters"), "ERR_INVALID_FILE_URL_PATH")
  }
  return decodeURIComponent(pathname)
}

export function pathToFileURL(path: string): URL {
  const absolute = resolve(path)
  const slash = path.endsWith("/") && absolute !== "/" ? "/" : ""
  const escape = (character: string): string =>
    `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`
  return new URL(`file://${absolute.replace(/[%\\?#[\]^|~ \t\n\r]/g, escape)}${slash}`)
}

const url: {
  fileURLToPath: typeof fileURLToPath
  pathToFileURL: typeof pathToFileURL
  URL: typeof URL
  URLSearchParams: typeof URLSearchParams
} = guard("url", { fileURLToPath, pathToFileURL, URL, URLSearchParams })

export default url
