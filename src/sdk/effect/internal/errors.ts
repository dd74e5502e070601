// The errors that the runtime itself fails with.

import { Error as DataError, type YieldableError } from "../Data.ts"

const Base: new(fields: { readonly message?: string | undefined; readonly cause?: unknown }) => YieldableError =
  DataError

export class NoSuchElementError extends Base {
  readonly _tag = "NoSuchElementError"
}
NoSuchElementError.prototype.name = "NoSuchElementError"

export class UnknownError extends Base {
  readonly _tag = "UnknownError"
}
UnknownError.prototype.name = "UnknownError"

export class AsyncFiberError extends Base {
  readonly _tag = "AsyncFiberError"
}
AsyncFiberError.prototype.name = "AsyncFiberError"
