// Installs the globals that project code can use, and makes the well-known ones that it cannot use say so.

import process from "../node/process.ts"
import { console } from "./console.ts"
import { URLSearchParams } from "./search-params.ts"
import { URL } from "./url.ts"

Object.assign(globalThis, { console, process, URL, URLSearchParams })
