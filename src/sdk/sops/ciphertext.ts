// What can be told about a sops file without its key.

import { matchesGoRegex, textToBytes } from "konfig:host"

export const ENCRYPT_AGAIN = "Decrypt the file, and encrypt it with --encrypted-regex '^(data|stringData)$'."

export function isCiphertext(value: unknown): value is `ENC[${string}` {
  return typeof value === "string" && value.startsWith("ENC[")
}

/** Whether `value` is `text`, or could decrypt to it. The data in a ciphertext is as long as its plaintext. */
export function mayBe(value: string, text: string): boolean {
  if (!isCiphertext(value)) return value === text
  const data = /,data:([^,]*)/.exec(value)?.[1] ?? ""
  return textToBytes(data, "base64").length === textToBytes(text, "utf8").length
}

/** The setting by which a file says which of its values are encrypted. */
export interface Selector {
  readonly name: string
  /** Whether sops expects ciphertext at the value that these keys lead to. */
  readonly covers: (path: readonly string[]) => boolean
}

/** The selector in a file's `sops` block, or else why no output with that block could be decrypted. */
export function selectorOf(sops: Readonly<Record<string, unknown>>): Selector | string {
  const names = Object.keys(sops).filter((key) => /^(un)?encrypted_(suffix|(comment_)?regex)$/.test(key) && sops[key])
  if (names.length > 1) return `sops cannot decrypt a file that has both sops.${names[0]} and sops.${names[1]}`
  const [name = "unencrypted_suffix"] = names
  if (name.includes("comment")) {
    return `sops.${name} needs the file's comments, which reach neither the output nor a cluster. ${ENCRYPT_AGAIN}`
  }
  const setting = String(sops[name] || "_unencrypted")
  const isRegex = name.endsWith("regex")
  if (isRegex && matchesGoRegex(setting, []) === undefined) return `sops.${name} is not a valid regex`
  const matches = (path: readonly string[]): boolean =>
    isRegex ? matchesGoRegex(setting, path) === true : path.some((key) => key.endsWith(setting))
  return { name, covers: (path) => matches(path) !== name.startsWith("un") }
}
