import { Cause, Config, Context, Data, Effect, Exit, Layer, Option, Result } from "effect"
import * as EffectModule from "effect/Effect"
import { outcome, report, throws } from "./report.mjs"

class Late extends Data.TaggedError("Late") {}
class Lost extends Data.TaggedError("Lost") {}

const one = Effect.succeed(1)
const bad = Effect.fail("bad")
const dead = Effect.die("dead")
const late = Effect.fail(new Late({ message: "late" }))
const lost = Effect.fail(new Lost())
const boom = () => {
  throw new Error("boom")
}
const exits = (...effects) => effects.map((effect) => Effect.runSyncExit(effect))
const later = (...effects) => Promise.all(effects.map((effect) => Effect.runPromiseExit(effect)))

/** Both call styles of `operator`, on a success, on failures and on a defect. */
const styles = (operator, ...args) =>
  [one, bad, late, lost, Effect.fail(null), dead].flatMap((self) =>
    exits(operator(self, ...args), self.pipe(operator(...args)))
  )

function traced(make) {
  const trace = []
  const note = (text) => Effect.sync(() => void trace.push(text))
  return [Effect.runSyncExit(make(note)), trace]
}

await report({
  "both imports": () => [EffectModule.succeed === Effect.succeed],
  constructors: () =>
    exits(
      one,
      bad,
      dead,
      Effect.void,
      Effect.undefined,
      Effect.sync(() => 2),
      Effect.sync(boom),
      Effect.suspend(() => bad),
      Effect.suspend(boom)
    ),
  isEffect: () =>
    [
      one,
      Context.Service("k"),
      Config.string("A"),
      Exit.fail(1),
      new Late(),
      new Data.Error(),
      Layer.empty,
      Option.some(1),
      Result.succeed(1),
      null,
      1,
      {},
      boom
    ]
      .map(Effect.isEffect),
  laziness() {
    let runs = 0
    const count = Effect.gen(function*() {
      return yield* Effect.sync(() => ++runs)
    })
    return [runs, ...exits(count, count)]
  },
  gen: () =>
    exits(
      ...[one, bad, dead, new Late({ message: "itself" }), Exit.succeed(2), Exit.fail(3), Effect.sync(boom)].map((
        step
      ) =>
        Effect.gen(function*() {
          return [yield* step, yield* one]
        })
      )
    ),
  "gen does not catch": () =>
    traced((note) =>
      Effect.gen(function*() {
        try {
          yield* bad
        } catch {
          yield* note("caught")
        } finally {
          yield* note("finally")
        }
      })
    ),
  "not effects": () =>
    [Layer.empty, Option.some(1), Result.succeed(1), Promise.resolve(1)].flatMap((value) =>
      exits(
        Effect.flatMap(one, () => value),
        Effect.gen(function*() {
          return yield* value
        })
      ).map((exit) => exit.cause.reasons[0]._tag)
    ),
  fn() {
    function* add(a, b) {
      return a + b + (yield* one)
    }
    const withArguments = (self, a, b) => Effect.map(self, (sum) => [sum, a, b])
    const owner = {
      base: 5,
      plus: Effect.fn(function*(a) {
        return this.base + a + (yield* one)
      })
    }
    return exits(
      ...[Effect.fn(add), Effect.fn("add")(add), Effect.fn("add", { attributes: {} })(add), Effect.fnUntraced(add)].map(
        (f) => f(1, 2)
      ),
      Effect.fn("add")(add, withArguments, Effect.flip)(1, 2),
      Effect.fnUntraced(add, withArguments)(1, 2),
      Effect.fn(() => one)(),
      owner.plus(1)
    )
  },
  try: () => [
    ...exits(
      Effect.try(() => 1),
      Effect.try(boom),
      Effect.try({ try: boom, catch: (e) => e.message }),
      Effect.try({ try: boom, catch: boom })
    ),
    Effect.runSync(Effect.flip(Effect.try(boom))).cause
  ],
  promises: () =>
    later(
      ...[async () => 1, async () => boom(), boom].flatMap((start) => [
        Effect.promise(start),
        Effect.tryPromise(start),
        Effect.tryPromise({ try: start, catch: (e) => e.message }),
        Effect.tryPromise({ try: start, catch: boom })
      ])
    ),
  conversions: () =>
    exits(
      Effect.fromOption(Option.some(1)),
      Effect.fromOption(Option.none()),
      Effect.fromResult(Result.succeed(1)),
      Effect.fromResult(Result.fail(2)),
      ...[0, "", null, undefined].map((value) => Effect.fromNullishOr(value))
    ),
  map: () => [...styles(Effect.map, (n) => n + 1), ...styles(Effect.map, boom)],
  flatMap: () => [...styles(Effect.flatMap, (n) => Effect.succeed([n])), ...styles(Effect.flatMap, () => lost)],
  as: () => [...styles(Effect.as, 2), ...styles(Effect.as, undefined)],
  unary: () =>
    [Effect.asVoid, Effect.orDie, Effect.ignore, Effect.flip, Effect.option, Effect.result, Effect.exit].flatMap((f) =>
      exits(f(one), bad.pipe(f), f(dead))
    ),
  flatten: () => exits(Effect.flatten(Effect.succeed(one)), Effect.flatten(Effect.succeed(bad))),
  zip: () => [
    ...styles(Effect.zip, one),
    ...styles(Effect.zip, lost),
    ...styles(Effect.zip, one, { concurrent: false })
  ],
  zipWith: () => styles(Effect.zipWith, Effect.succeed(2), (a, b) => a - b),
  andThen: () =>
    [Effect.succeed(2), (n) => Effect.succeed([n]), lost, new Lost(), Context.Service("k")].flatMap((next) =>
      styles(Effect.andThen, next)
    ),
  tap: () => [Effect.succeed(2), (n) => Effect.succeed([n]), lost].flatMap((next) => styles(Effect.tap, next)),
  all: () =>
    exits(
      Effect.all([]),
      Effect.all({}),
      Effect.all([one, Effect.sync(() => 2), one]),
      Effect.all(new Set([one])),
      Effect.all({ b: one, a: Effect.void }),
      Effect.all([one], { discard: true }),
      Effect.all({ a: one }, { discard: true }),
      Effect.all({ a: one, b: bad, c: lost }),
      Effect.all({ ["__proto__"]: one })
    ),
  "all stops": () => traced((note) => Effect.all([note("a"), bad, note("b")])),
  "input order": () =>
    later(Effect.all([Effect.promise(async () => 1), Effect.succeed(2)], { concurrency: "unbounded" })),
  forEach: () =>
    exits(
      Effect.forEach(["a", "b"], (item, i) => Effect.succeed(item + i)),
      Effect.forEach(new Map([[1, 2]]), (entry) => Effect.sync(() => entry)),
      Effect.forEach([1], () => one, { discard: true, concurrency: 2 }),
      Effect.forEach((n) => Effect.succeed(-n))([1, 2]),
      Effect.forEach([1], boom),
      Effect.forEach("ab", (letter) => Effect.succeed(letter))
    ),
  filter: () =>
    exits(
      Effect.filter([[1], [2], [3]], ([n], i) => Effect.succeed(n > 2 || i === 0)),
      Effect.filter([1], () => bad),
      Effect.filter([1, 2], (n) => n > 1),
      Effect.filter((n) => Effect.succeed(n > 1), { concurrency: 1 })(new Set([1, 2]))
    ),
  when: () =>
    [Effect.succeed(true), Effect.succeed(false), lost].flatMap((condition) => styles(Effect.when, condition)),
  filterOrFail: () => [
    ...[0, 1].flatMap((least) => styles(Effect.filterOrFail, (n) => n > least, (n) => [n])),
    ...styles(Effect.filterOrFail, () => false)
  ],
  catch: () => [...styles(Effect.catch, (...args) => Effect.succeed(args)), ...styles(Effect.catch, boom)],
  catchIf: () => styles(Effect.catchIf, (error) => error === "bad", Effect.succeed),
  catchTag: () => ["Late", ["Late", "Lost"], "Other"].flatMap((tag) => styles(Effect.catchTag, tag, Effect.succeed)),
  catchTags: () => [
    ...styles(Effect.catchTags, { Late: () => one, Lost: () => bad }),
    ...exits(Effect.catchTags(Effect.fail({ _tag: "toString" }), {}))
  ],
  catchDefect: () => styles(Effect.catchDefect, Effect.succeed),
  catchCause: () =>
    styles(Effect.catchCause, (cause) => Effect.succeed([Cause.squash(cause), Cause.pretty(cause).includes("late")])),
  mapError: () => styles(Effect.mapError, (error) => [error]),
  tapError: () => [...styles(Effect.tapError, () => one), ...styles(Effect.tapError, () => lost)],
  orElseSucceed: () => styles(Effect.orElseSucceed, () => 2),
  match: () => styles(Effect.match, { onFailure: (e) => ["no", e], onSuccess: (a) => ["yes", a] }),
  matchEffect: () => styles(Effect.matchEffect, { onFailure: Effect.succeed, onSuccess: Effect.fail }),
  ensuring: () => [
    ...styles(Effect.ensuring, one),
    ...styles(Effect.ensuring, Effect.die("cleanup")),
    ...styles(Effect.ensuring, dead)
  ],
  scoped: () =>
    [one, bad, dead].flatMap((work) =>
      traced((note) =>
        Effect.scoped(Effect.gen(function*() {
          yield* Effect.acquireRelease(Effect.succeed("file"), (file, exit) => note([file, exit]))
          yield* Effect.addFinalizer((exit) => note(exit._tag))
          yield* Effect.scoped(Effect.addFinalizer(() => note("inner")))
          return yield* work
        }))
      )
    ),
  "failing finalizers": () =>
    traced((note) =>
      Effect.scoped(
        Effect.all([
          ...[() => note("ran"), () => Effect.sync(boom), () => dead].map((f) => Effect.addFinalizer(f)),
          bad
        ])
      )
    ),
  "no scope": () => traced((note) => Effect.acquireRelease(note("acquired"), () => one)),
  async cached() {
    let runs = 0
    const once = (effect) => Effect.runSync(Effect.cached(effect))
    const failing = once(Effect.suspend(() => Effect.fail(++runs)))
    const slow = once(Effect.promise(async () => ++runs))
    return [runs, ...exits(failing, failing), ...await later(slow, slow)]
  },
  spans: () => [
    ...styles(Effect.withSpan, "span"),
    ...styles(Effect.withSpan, "span", {}),
    ...styles(Effect.withLogSpan, "span"),
    ...styles(Effect.annotateLogs, "key", 1),
    ...styles(Effect.annotateLogs, { key: 1 }),
    ...exits(Effect.logDebug("unseen"))
  ],
  running: async () => [
    ...[one, bad, late, dead, Effect.promise(async () => 1)].map((effect) => outcome(() => Effect.runSync(effect))),
    ...await Promise.all([one, bad, dead].map((effect) => Effect.runPromise(effect).catch((thrown) => ({ thrown })))),
    Exit.isSuccess(Effect.runSyncExit(one)),
    Exit.isFailure(Effect.runSyncExit(one)),
    throws(() => Effect.runSync(undefined))
  ],
  depth() {
    const steps = Array.from({ length: 50_000 }, (_, i) => i)
    const countDown = (n) =>
      n === 0 ? one : Effect.gen(function*() {
        return 1 + (yield* countDown(n - 1))
      })
    const loop = Effect.gen(function*() {
      let sum = 0
      for (const step of steps) sum += yield* Effect.sync(() => step)
      return sum
    })
    const chain = (start) => steps.reduce((self) => Effect.flatMap(self, (n) => Effect.succeed(n + 1)), start)
    return exits(
      chain(one),
      chain(bad),
      countDown(20_000),
      loop,
      Effect.map(Effect.forEach(steps, (n) => Effect.sync(() => n)), (all) => all.length)
    )
  }
})
