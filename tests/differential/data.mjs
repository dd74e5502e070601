import {
  Array,
  Data,
  Duration,
  Encoding,
  Exit,
  flow,
  Function,
  identity,
  Match,
  Option,
  pipe,
  Record,
  Redacted,
  Result,
  Struct
} from "effect"
import { outcome, report, throws } from "./report.mjs"

class Late extends Data.TaggedError("Late") {}
class Worded extends Data.TaggedError("Worded") {
  get message() {
    return `${this.days} days`
  }
}
class Untagged extends Data.Error {}
class Crate extends Data.TaggedClass("Crate") {}
class Box extends Data.Class {}

const OPTIONS = [Option.some(1), Option.some(undefined), Option.none()]
const RESULTS = [Result.succeed(1), Result.fail("bad")]
const styles = (selves, operator, ...args) =>
  selves.flatMap((self) => [operator(self, ...args), operator(...args)(self)])
const faces = (value) => [String(value), JSON.stringify(value), Object.keys(value)]
const each = (values, ...functions) => functions.map((f) => values.map((value) => outcome(() => f(value))))
const pair = (...args) => args.slice(0, 2)

await report({
  redacted: () => [
    ...faces(Redacted.make("s")),
    ...faces(Redacted.make("s", { label: "L" })),
    `${Redacted.make(1)}`,
    ...each([Redacted.make({ a: 1 }), "s", {}], Redacted.value, Redacted.isRedacted)
  ],
  errors: () =>
    [
      new Late(),
      new Late({ days: 1, message: "m", cause: "c" }),
      new Late({ _tag: "Other", cause: 0 }),
      new Worded({ days: 2 }),
      new Untagged({ message: "m", a: 1 })
    ]
      .map((
        error
      ) => [
        error instanceof Error,
        error instanceof Late,
        error._tag,
        error.name,
        error.message,
        error.cause,
        error.days,
        ...faces(error)
      ]),
  classes: () => [
    new Crate({ a: 1 }),
    new Crate(),
    new Box({ a: 1 }),
    new Box({ a: 1 }).pipe((box) => box.a),
    new Crate() instanceof Error
  ],
  option: () => [
    ...OPTIONS.map(faces),
    ...each([0, null, undefined], Option.fromNullishOr, Option.fromUndefinedOr, Option.isOption),
    ...each(
      OPTIONS,
      Option.isSome,
      Option.isNone,
      Option.isOption,
      Option.getOrUndefined,
      Option.getOrNull,
      Option.getOrThrow,
      Option.toArray
    ),
    styles(OPTIONS, Option.map, (n) => [n]),
    styles(OPTIONS, Option.flatMap, Option.fromNullishOr),
    styles(OPTIONS, Option.filter, Boolean),
    styles(OPTIONS, Option.match, { onNone: () => "none", onSome: (n) => [n] }),
    styles(OPTIONS, Option.orElse, () => Option.some(2)),
    styles(OPTIONS, Option.getOrElse, () => 2),
    OPTIONS.map((option) => option.pipe(Option.isSome, String))
  ],
  result: () => [
    ...RESULTS.map(faces),
    ...each(RESULTS, Result.isSuccess, Result.isFailure, Result.getOrThrow, (result) => result.pipe(Result.isSuccess)),
    ...[Result.map, Result.mapError, Result.getOrElse].map((operator) => styles(RESULTS, operator, (value) => [value])),
    styles(RESULTS, Result.match, { onFailure: (e) => ["no", e], onSuccess: (a) => ["yes", a] })
  ],
  exit: () =>
    [Exit.succeed({ a: "b" }), Exit.fail("bad")].map((exit) => [exit._tag, exit.value, exit.cause, String(exit)]),
  match() {
    const inputs = [
      "a",
      "b",
      1,
      true,
      null,
      undefined,
      [1, 2],
      {},
      { a: undefined },
      { a: { b: 2 } },
      { _tag: "Fig" },
      { _tag: "Oak" }
    ]
    const cases = [
      ...[
        "a",
        null,
        undefined,
        Match.string,
        Match.number,
        Match.boolean,
        {},
        { a: undefined },
        { a: { b: (n) => n > 1 } },
        [1]
      ]
        .map((pattern) => Match.when(pattern, (input) => [input])),
      Match.whenOr("b", Match.number, { _tag: "Oak" }, () => "either"),
      Match.tag("Fig", () => "fig"),
      Match.tag("Fig", "Oak", () => "tree")
    ]
    const first = Match.type().pipe(Match.when("a", () => 1), Match.when(Match.string, () => 2), Match.exhaustive)
    return [
      ...cases.map((added) => inputs.map((input) => Match.value(input).pipe(added, Match.orElse(() => "else")))),
      first("a"),
      first("b"),
      throws(() => first(1)),
      throws(() => Match.exhaustive(Match.value(1))),
      Match.type().pipe(Match.orElse(identity))(3)
    ]
  },
  duration: () => [
    ...[Duration.millis, Duration.seconds, Duration.minutes, Duration.hours, Duration.days].flatMap((unit) =>
      [0, 2, -1, 0.0015, 1.1, NaN, Infinity].map((amount) => unit(amount)).map((
        made
      ) => [...faces(made), Duration.toMillis(made), made.pipe(Duration.toSeconds)])
    ),
    ...each(
      [1500, 0.5, "5 minutes", "1.5 hours", "1 week", "250 micros", "1.1 seconds", "Infinity", "5m"],
      Duration.toMillis,
      Duration.toSeconds
    )
  ],
  encoding: () => [
    ...each(["", "süß", "\ud800", new Uint8Array([255, 0])], Encoding.encodeBase64, Encoding.encodeHex),
    ...["", "c8O8w58=", "YQ", "YQ==\r\n", "Y Q=", "Y=Q=", "YQ=a", "_w==", "/w==", "YR==", "====", "77u/YQ=="].map(
      Encoding.decodeBase64String
    )
  ],
  array: () => [
    Array.range(1, 3),
    Array.range(3, 1),
    Array.range(0.5, 2),
    ...[0, 2.7].map((count) => styles([count], Array.makeBy, (i) => i * 2)),
    styles([["a", "b"]], Array.map, pair),
    styles([["a", "b"]], Array.flatMap, pair),
    styles([new Set([5, 6])], Array.filter, (_, i) => i > 0),
    styles([["fig", "oak", "fir"]], Array.groupBy, (name) => name[0]),
    Array.groupBy(["constructor"], identity),
    ...each([[1], new Set([1]), "ab"], Array.fromIterable, Array.isArray)
  ],
  dedupe: () => [
    Array.dedupe([2, 1, 2, "2", NaN, NaN, null, undefined, null]),
    ...[
      (n) => ({ a: [n] }),
      (n) => [n],
      (n) => new Date(n),
      (n) => new Set([n]),
      (n) => new Map([[0, n]]),
      Option.some,
      (n) => Redacted.make(n),
      (a) => new Crate({ a }),
      (n) => new URL(`a:${n}`)
    ].map((make) => Array.dedupe([make(1), make(2), make(1)]).length),
    Array.dedupe([{ a: 1, b: 2 }, { b: 2, a: 1 }, { a: 1 }, { a: 1, b: undefined }, [], {}])
  ],
  record: () => [
    styles([{ b: 1, a: 2 }], Record.map, (...args) => args),
    styles([{ b: 1, a: 2 }], Record.filter, (n, key) => n > 1 && key === "a"),
    ...each([{ b: 1, a: 2 }], Record.keys, Record.values, Record.toEntries),
    Record.fromEntries(new Map([["b", 1], ["a", 2]]))
  ],
  struct: () =>
    [Struct.pick, Struct.omit].map((operator) =>
      styles([{ a: 1, b: undefined, c: 3, 4: 4 }], operator, ["c", "z", "b", 4])
    ),
  functions: () => [
    pipe(1),
    pipe(1, (n) => n + 1, String),
    flow((a, b) => a - b, String)(3, 1),
    identity(1),
    Function.pipe === pipe,
    Function.flow === flow,
    Function.identity === identity
  ]
})
