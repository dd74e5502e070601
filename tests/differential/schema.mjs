import { Effect, Schema } from "effect"
import { outcome, report } from "./report.mjs"

const [Int, NumberFromString, Text] = [Schema.Int, Schema.NumberFromString, Schema.String]
class Plot extends Schema.Class("Plot")({ rows: NumberFromString, name: Schema.optionalKey(Text) }) {
  get area() {
    return this.rows * 2
  }
}
const Pair = Schema.Struct({ b: Text, a: Schema.optional(NumberFromString) })
const Fig = Schema.TaggedStruct("Fig", { a: Int })
const Tree = Schema.Struct({ a: Int, kids: Schema.Array(Schema.suspend(() => Tree)) })
const field = (a) => Schema.Struct({ a })

const SCALARS = [
  "",
  "a",
  " 1 ",
  "0x10",
  "https://example.com",
  0,
  1,
  1.5,
  2 ** 53,
  NaN,
  -Infinity,
  true,
  null,
  undefined,
  1n,
  [],
  {}
]
const OBJECTS = [
  null,
  "a",
  [],
  {},
  { a: 1 },
  { a: "1" },
  { a: undefined },
  { a: null },
  { a: "2", b: "b" },
  { z: 0, b: "b" },
  { a: 1, b: 2 },
  { _tag: "Fig", a: 1 },
  { _tag: "Fig" },
  { _tag: "Oak", b: "b" },
  { rows: "2", z: 0 },
  { rows: 2 },
  new Plot({ rows: 3 }),
  { a: 1, kids: [{ a: 2, kids: [{ kids: [] }] }] },
  { a: { b: "b", z: 0 } },
  { 1: 1, " a": 2 },
  JSON.parse('{"__proto__": 1}'),
  Object.create({ a: 1 })
]
const ARRAYS = [{}, "a", [], ["1"], [1], ["a", "2"], ["a", 2], ["a", "2", 3], [undefined], [{ b: "b", z: 0 }]]

/** Each schema on each input: decoded leniently, strictly and with all errors, then encoded and tested. */
const grid = (inputs, schemas) =>
  schemas.flatMap((schema) =>
    inputs.map((input) => [
      ...[undefined, { onExcessProperty: "error" }, { errors: "all" }].map((options) =>
        outcome(() => Schema.decodeUnknownSync(schema)(input, options))
      ),
      outcome(() => Schema.encodeSync(schema)(input)),
      Schema.is(schema)(input)
    ])
  )

await report({
  scalars: () =>
    grid(SCALARS, [
      Text,
      Schema.Number,
      Schema.Boolean,
      Schema.Null,
      Schema.Undefined,
      Schema.Unknown,
      Schema.Any,
      Int,
      Schema.Finite,
      Schema.NonEmptyString
    ]),
  conversions: () =>
    grid([...SCALARS, new URL("a:b")], [NumberFromString, Schema.FiniteFromString, Schema.Trim, Schema.URLFromString]),
  literals: () =>
    grid(SCALARS, [
      Schema.Literal("a"),
      Schema.Literal(1n),
      Schema.Literals(["a", 1, true]),
      Schema.Enum({ Zero: 0, 0: "Zero", A: "a" })
    ]),
  unions: () =>
    grid(SCALARS, [
      Schema.Union([]),
      Schema.Union([NumberFromString, Text]),
      Schema.Union([Int, Schema.Literals(["a", "b"]), Schema.Array(Text)]),
      Schema.NullOr(Int),
      Schema.UndefinedOr(Schema.NonEmptyString),
      Schema.NullishOr(NumberFromString)
    ]),
  structs: () =>
    grid(OBJECTS, [
      Pair,
      Fig,
      Tree,
      Schema.Struct({}),
      field(Pair),
      field(Schema.Unknown),
      field(Schema.optionalKey(Int)),
      Plot
    ]),
  "unions of structs": () =>
    grid(OBJECTS, [
      Schema.Union([Fig, Schema.TaggedStruct("Oak", { b: Text })]),
      Schema.Union([field(Int), Pair]),
      Schema.NullOr(Plot)
    ]),
  records: () =>
    grid(OBJECTS, [
      ...[Text, Schema.Literals(["a", "b"]), Text.check(Schema.isPattern(/^a/)), Schema.Number, Schema.Trim].map((
        key
      ) => Schema.Record(key, Int)),
      Schema.Record(Text, NumberFromString),
      Schema.Record(Schema.Literals(["a", "b"]), Schema.optional(Int))
    ]),
  defaults: () =>
    grid(
      OBJECTS,
      [Schema.withDecodingDefaultKey, Schema.withDecodingDefault].flatMap((withDefault) => [
        field(NumberFromString.pipe(withDefault(Effect.succeed("7")))),
        field(Int.pipe(withDefault(Effect.sync(() => 1.5)))),
        field(field(Int.pipe(withDefault(Effect.succeed(1)))).pipe(withDefault(Effect.succeed({}))))
      ])
    ),
  arrays: () =>
    grid(ARRAYS, [
      Schema.Array(NumberFromString),
      Schema.Array(Pair),
      Schema.NonEmptyArray(Text),
      Schema.Tuple([]),
      Schema.Tuple([Text, NumberFromString]),
      Schema.Tuple([Text, Schema.optionalKey(Int)]),
      Schema.mutable(Schema.Array(Text)),
      Schema.Array(Text).check(Schema.isNonEmpty(), Schema.isMaxLength(1))
    ]),
  json: () => grid(["{", "1", '{"z":0,"b":"b","a":"1"}', { a: 1, b: "b" }], [Schema.fromJsonString(Pair)]),
  "checks of text": () =>
    grid(
      ["", "a", "ab", "ba", "ba", 1],
      [
        Schema.isPattern(/^b/),
        Schema.isMinLength(2),
        Schema.isMaxLength(1),
        Schema.isNonEmpty(),
        Schema.isStartsWith("a"),
        Schema.isEndsWith("a"),
        Schema.isMinLength(2, { message: "too short" }),
        Schema.makeFilter((text) => text === "a"),
        Schema.makeFilter((text) => text === "a" ? undefined : "not a"),
        Schema.makeFilter(() => false, { expected: "nothing" }),
        Schema.makeFilter((text) => [...text].map((issue, i) => ({ path: [i], issue })))
      ].map((check) => Text.check(check))
    ),
  "checks of numbers": () =>
    grid(
      [0, 1, 1.5, 2, 3, NaN],
      [
        Schema.isInt(),
        Schema.isGreaterThan(1),
        Schema.isGreaterThanOrEqualTo(1),
        Schema.isLessThan(2),
        Schema.isLessThanOrEqualTo(2),
        Schema.isBetween({ minimum: 1, maximum: 2 }),
        Schema.isBetween({ minimum: 1, maximum: 2, exclusiveMaximum: true })
      ].map((check) => Schema.Number.pipe(Schema.check(check)))
    ),
  "checks after conversion": () =>
    grid(["0.5", "2", 0.5, 2], [NumberFromString.check(Schema.isInt()).check(Schema.isGreaterThan(1))]),
  annotations: () =>
    grid(
      ["a", 1, 1.5],
      [
        Text.pipe(Schema.brand("Name")),
        Text.annotate({ description: "unseen" }),
        Text.annotate({ identifier: "Name" }),
        Int.pipe(Schema.annotate({ message: "whole" })),
        Schema.NullOr(Pair.annotate({ identifier: "Pair" }))
      ]
    ),
  make: () =>
    [Pair, Fig, Plot, Schema.Struct({ a: Schema.NullOr(Int) })].flatMap((schema) =>
      OBJECTS.map((input) => outcome(() => schema.make(input)))
    ),
  members: () => [
    ...[Pair, Fig, Plot, Pair.annotate({}), Pair.check(Schema.makeFilter(() => true))].map((schema) =>
      Object.keys(schema.fields)
    ),
    Schema.Literals(["a"]).literals,
    Schema.Literal(1).literal,
    Plot.identifier
  ],
  classes() {
    const plots = Schema.decodeUnknownSync(Schema.Array(Plot))([{ name: "n", rows: "2" }])
    const made = field(Plot).make({ a: { rows: 1 } })
    return [
      plots,
      plots[0] instanceof Plot,
      plots[0].area,
      String(plots[0]),
      made.a.area,
      outcome(() => new Plot({ rows: "1" })),
      new Plot({ z: 0, rows: 1 })
    ]
  },
  decoders: () =>
    ["1", 1].flatMap((input) => [
      Schema.decodeUnknownOption(NumberFromString)(input),
      Schema.decodeUnknownResult(NumberFromString)(input),
      outcome(() => Schema.decodeSync(NumberFromString)(input)),
      ...[Schema.decodeUnknownEffect, Schema.decodeEffect, Schema.encodeEffect].map((run) =>
        Effect.runSync(Effect.result(run(NumberFromString)(input)))
      )
    ]),
  options: () => [
    outcome(() => Schema.decodeUnknownSync(Pair, { onExcessProperty: "error" })({ z: 0 })),
    ["1", "2"].map(Schema.decodeUnknownSync(NumberFromString))
  ]
})
