import { Config, ConfigProvider, Effect, Redacted, Schema } from "effect"
import { report } from "./report.mjs"

const from = (provider, config) => Effect.runSync(Effect.result(Effect.provide(config, ConfigProvider.layer(provider))))
const inEnvs = (config, ...envs) => envs.map((env) => from(ConfigProvider.fromEnv({ env }), config))
const reads = (config, ...texts) => inEnvs(config, {}, { A: "" }, ...texts.map((A) => ({ A })))
/** Lists fail in other words than the real package's. */
const brief = (results) =>
  results.map((result) => result._tag === "Success" ? result : result.failure.message.includes('["A"]'))

const NUMBERS = [
  "1",
  "-1.5",
  "+2",
  ".5",
  "5.",
  "1.0",
  "1e3",
  "1E-2",
  "-0",
  "007",
  " 1",
  "0x10",
  "1_0",
  "NaN",
  "Infinity",
  "-Infinity",
  "1e999",
  "0",
  "65535",
  "65536"
]
const [a, b] = [Config.string("A"), Config.int("B")]
const PAIRS = [{}, { A: "a" }, { B: "1" }, { B: "x" }, { A: "a", B: "1" }, { A: "a", B: "x" }]

process.env.ASSIGNED = "by the script"

await report({
  "the environment": () =>
    ["SEASON", "season", "BLANK", "ASSIGNED", "toString"].map((name) =>
      Effect.runSync(Config.option(Config.string(name)))
    ),
  text: () => [
    ...reads(a, " a "),
    ...reads(Config.nonEmptyString("A"), " "),
    ...reads(Config.redacted("A"), "s"),
    ...reads(Config.map(Config.redacted("A"), Redacted.value), "s")
  ],
  number: () => reads(Config.number("A"), ...NUMBERS),
  finite: () => reads(Config.finite("A"), ...NUMBERS),
  int: () => reads(Config.int("A"), ...NUMBERS),
  port: () => reads(Config.port("A"), ...NUMBERS),
  boolean: () =>
    reads(Config.boolean("A"), "true", "yes", "on", "1", "y", "false", "no", "off", "0", "n", "TRUE", "Y", " on"),
  url: () => reads(Config.url("A"), "https://example.com/a b", "example.com"),
  duration: () =>
    reads(
      Config.duration("A"),
      "5 seconds",
      "1 minute",
      "2  weeks",
      "1.5 millis",
      "-1 hours",
      "3 nanos",
      "1.5 micros",
      "0 days",
      "Infinity",
      "5s",
      "5",
      " 1 day"
    ),
  literals: () => [
    ...reads(Config.literal("a", "A"), "a", "b"),
    ...reads(Config.literals(["a", 1, true], "A"), "a", "1", "true", "2")
  ],
  schema: () =>
    [
      Schema.Int,
      Schema.Boolean,
      Schema.Trim,
      Schema.NumberFromString,
      Schema.String.check(Schema.isMinLength(2)),
      Schema.Enum({ One: 1 }),
      Schema.NullOr(Schema.Int),
      Schema.UndefinedOr(Schema.Int),
      Schema.Union([Schema.String, Schema.Int]),
      Schema.fromJsonString(Schema.Array(Schema.Int))
    ].flatMap((schema) => brief(reads(Config.schema(schema, "A"), "1", "true", "null", " x ", "[1]"))),
  lists: () =>
    [Schema.String, Schema.Int].flatMap((item) => {
      const list = Config.schema(Config.Array(item), "A")
      const objects = [{ A: [1, 2] }, { A: [] }, { A: "3,4" }].map((object) =>
        from(ConfigProvider.fromUnknown(object), list)
      )
      return brief([
        ...reads(list, "1", "1,2", "a, b,,"),
        ...inEnvs(list, { A_0: "1", A_1: "2" }),
        ...objects,
        ...reads(Config.withDefault(list, []), "1")
      ])
    }),
  isConfig: () => [a, Config.succeed(1), Effect.void, null].map(Config.isConfig),
  all: () =>
    [Config.all([a, b]), Config.all({ b, a }), Config.all([]), Config.all(new Set([a]))].flatMap((config) =>
      inEnvs(config, ...PAIRS)
    ),
  defaults: () =>
    [
      b,
      Config.all([a, b]),
      Config.all([a, Config.withDefault(b, 0)]),
      Config.all([a, Config.succeed(1)]),
      Config.all([a, Config.option(b)]),
      Config.orElse(b, () => a),
      Config.all([a, b.pipe(Config.orElse(() => Config.succeed(0)))]),
      b.pipe(Config.map((n) => n + 1))
    ].flatMap((config) =>
      [config.pipe(Config.withDefault("default")), Config.option(config)].flatMap((covered) =>
        inEnvs(covered, ...PAIRS)
      )
    ),
  orElse: () => inEnvs(Config.orElse(b, (error) => Config.succeed([error._tag, error.cause])), ...PAIRS),
  nested: () => [
    ...inEnvs(
      Config.all({ a, b: Config.nested(b, "IN") }).pipe(Config.nested("OUT")),
      { OUT_A: "a", OUT_IN_B: "1" },
      { A: "a" }
    ),
    ...inEnvs(Config.nested(Config.string(), "A"), { A: "a" }),
    ...[{ OUT: { A: "a" } }, { OUT_A: "a" }, { OUT: "a" }].map((object) =>
      from(ConfigProvider.fromUnknown(object), Config.nested(a, "OUT"))
    )
  ],
  fromUnknown: () =>
    ["a", "", 1, false, 2n, null, undefined, {}, ["a"]].map((A) =>
      from(ConfigProvider.fromUnknown({ A }), Config.option(a))
    ),
  providers() {
    const first = ConfigProvider.fromEnv({ env: { A: "", B: "1" } })
    const second = ConfigProvider.fromUnknown({ A: "second", B: 2 })
    return [
      from(ConfigProvider.orElse(first, second), Config.all([a, b])),
      from(second.pipe(ConfigProvider.orElse(first)), b),
      from(Effect.succeed(second), a),
      from(ConfigProvider.fromEnv(), Config.string("SEASON")),
      Effect.runSync(a.parse(second)),
      Effect.runSync(Effect.provideService(a, ConfigProvider.ConfigProvider, second))
    ]
  }
})
