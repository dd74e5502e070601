// `node:crypto`, for hashes.

import { hash } from "konfig:host"
import { checkOptions } from "../effect/internal/function.ts"
import { withCode } from "../runtime/errors.ts"
import { guard, unsupported } from "../runtime/guard.ts"
import { asBytes, type BufferEncoding } from "../runtime/text.ts"
import { Buffer } from "./buffer.ts"

const ALGORITHMS = ["sha256", "sha1", "sha512", "md5"] as const

export interface Hash {
  update(data: string | ArrayBufferView, encoding?: BufferEncoding): Hash
  digest(): Buffer
  digest(encoding: "hex" | "base64" | "base64url"): string
}

export function createHash(algorithm: "sha256" | "sha1" | "sha512" | "md5"): Hash
export function createHash(name: string, options?: object): Hash {
  checkOptions("crypto.createHash", options, [])
  const algorithm = ALGORITHMS.find((known) => known === name.toLowerCase().replace("sha-", "sha"))
  if (algorithm === undefined) throw unsupported(`The hash algorithm "${name}"`)
  let parts: Uint8Array[] | undefined = []
  const pending = (): Uint8Array[] => {
    if (parts === undefined) throw withCode(new Error("Digest already called"), "ERR_CRYPTO_HASH_FINALIZED")
    return parts
  }
  const hasher: Hash = guard<Hash>("Hash", {
    update(data, encoding) {
      pending().push(Buffer.from(typeof data === "string" ? data : asBytes("data", data), encoding))
      return hasher
    },
    digest(encoding?: BufferEncoding): any {
      const digest = Buffer.from(hash(algorithm, Buffer.concat(pending())))
      parts = undefined
      return encoding === undefined ? digest : digest.toString(encoding)
    }
  })
  return hasher
}

const crypto: { createHash: typeof createHash } = guard("crypto", { createHash })

export default crypto
