// Lazy computations with typed failures and needs.

export type { Effect, ErrorOf as Error, ServicesOf as Services, SuccessOf as Success } from "./internal/core.ts"
export { exit, isEffect } from "./internal/core.ts"
export {
  attempt as try,
  cached,
  die,
  fail,
  fn,
  fnUntraced,
  fromNullishOr,
  fromOption,
  fromResult,
  gen,
  promise,
  succeed,
  suspend,
  sync,
  tryPromise,
  undefinedEffect as undefined,
  voidEffect as void
} from "./internal/effect/create.ts"
export {
  annotateLogs,
  log,
  logDebug,
  logError,
  logInfo,
  logWarning,
  withLogSpan,
  withSpan
} from "./internal/effect/log.ts"
export {
  catchCause,
  catchDefect,
  catchFailure as catch,
  catchIf,
  catchTag,
  catchTags,
  flip,
  ignore,
  mapError,
  match,
  matchEffect,
  option,
  orDie,
  orElseSucceed,
  result,
  tapError
} from "./internal/effect/recover.ts"
export {
  acquireRelease,
  addFinalizer,
  ensuring,
  provide,
  provideService,
  scoped,
  service,
  serviceOption
} from "./internal/effect/resources.ts"
export { runPromise, runPromiseExit, runSync, runSyncExit } from "./internal/effect/run.ts"
export {
  all,
  andThen,
  as,
  asVoid,
  filter,
  filterOrFail,
  flatMap,
  flatten,
  forEach,
  map,
  tap,
  when,
  zip,
  zipWith
} from "./internal/effect/sequence.ts"
