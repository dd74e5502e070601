// Never run. `tsc` must accept this file with the real package's declarations and with those of `konfig types`.

import {
  Array as List,
  Config,
  Context,
  Data,
  Duration,
  Effect,
  FileSystem,
  flow,
  Layer,
  Match,
  Option,
  pipe,
  Record,
  Redacted,
  Result,
  Schema,
  Struct
} from "effect"
import type { Exit, Scope } from "effect"

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
declare function typeOf<Actual>(
  value: Actual
): { is<Expected>(...proof: Same<Actual, Expected> extends true ? [] : [Actual]): void }
declare function sample<T>(): T

class Late extends Data.TaggedError("Late")<{ days: number }> {}
class Lost extends Data.TaggedError("Lost") {}
class Site extends Context.Service<Site, { readonly domain: string }>()("Site") {}
class Zone extends Context.Service<Zone, { readonly domain: string }>()("Zone") {}

const program = Effect.gen(function*() {
  const { domain } = yield* Site
  if (domain === "") return yield* new Late({ days: 1 })
  if (domain === ".") return yield* Effect.fail(new Lost())
  return domain.length
})
typeOf(program).is<Effect.Effect<number, Late | Lost, Site>>()
typeOf(sample<[Effect.Success<typeof program>, Effect.Error<typeof program>, Effect.Services<typeof program>]>()).is<
  [number, Late | Lost, Site]
>()
typeOf(sample<typeof Site.Service>()).is<{ readonly domain: string }>()
// @ts-expect-error a field is missing
typeOf(new Late())
// @ts-expect-error Site is not provided
Effect.runSync(program)
// @ts-expect-error a service of the same shape is another service
Effect.runSync(Effect.provideService(program, Zone, { domain: "" }))
// @ts-expect-error no error has this tag
program.pipe(Effect.catchTag("Other", () => Effect.void))

typeOf(program.pipe(Effect.map((n) => n > 1), Effect.tap((big) => Effect.log(big)), Effect.orDie)).is<
  Effect.Effect<boolean, never, Site>
>()
typeOf(pipe(program, Effect.flatMap((n) => n > 1 ? Effect.succeed(String(n)) : Effect.fail(new Lost())))).is<
  Effect.Effect<string, Late | Lost, Site>
>()
typeOf(program.pipe(Effect.andThen((n) => Effect.succeed([n])), Effect.withSpan("span"))).is<
  Effect.Effect<number[], Late | Lost, Site>
>()
typeOf(program.pipe(Effect.andThen(Zone), Effect.asVoid)).is<Effect.Effect<void, Late | Lost, Site | Zone>>()
typeOf(program.pipe(Effect.flatMap(Effect.succeed))).is<Effect.Effect<number, Late | Lost, Site>>()
typeOf(program.pipe(Effect.catchTag("Late", (late) => Effect.succeed(late.days)))).is<
  Effect.Effect<number, Lost, Site>
>()
typeOf(program.pipe(Effect.catchTags({ Late: (late) => Effect.succeed(late.days), Lost: Effect.die }))).is<
  Effect.Effect<number, never, Site>
>()
typeOf(program.pipe(Effect.catch((error) => Effect.succeed(error._tag)))).is<
  Effect.Effect<number | "Late" | "Lost", never, Site>
>()
typeOf(program.pipe(Effect.mapError((error) => error.message), Effect.result)).is<
  Effect.Effect<Result.Result<number, string>, never, Site>
>()
typeOf(program.pipe(Effect.filterOrFail((n) => n > 0, (n) => new Late({ days: n })), Effect.exit)).is<
  Effect.Effect<Exit.Exit<number, Late | Lost>, never, Site>
>()
typeOf(program.pipe(Effect.match({ onFailure: (error) => error.message, onSuccess: (n) => n > 0 }))).is<
  Effect.Effect<string | boolean, never, Site>
>()
typeOf(Effect.all([program, Effect.succeed("")])).is<Effect.Effect<[number, string], Late | Lost, Site>>()
typeOf(Effect.all({ program }, { concurrency: "unbounded" })).is<
  Effect.Effect<{ program: number }, Late | Lost, Site>
>()
typeOf(Effect.all(sample<(typeof program)[]>(), { discard: true })).is<Effect.Effect<void, Late | Lost, Site>>()
typeOf(Effect.forEach(sample<string[]>(), (name, index) => Effect.succeed(name.length + index))).is<
  Effect.Effect<number[]>
>()
typeOf(Effect.try({ try: () => 1, catch: () => new Lost() })).is<Effect.Effect<number, Lost>>()

const twice = Effect.fn("twice")(function*(extra: number) {
  return (yield* program) * 2 + extra
}, Effect.orDie)
typeOf(twice).is<(extra: number) => Effect.Effect<number, never, Site>>()

const held = Effect.acquireRelease(Effect.succeed(1), (n) => Effect.log(n))
typeOf(held).is<Effect.Effect<number, never, Scope.Scope>>()
typeOf(Effect.scoped(held)).is<Effect.Effect<number>>()

const zone = Layer.succeed(Zone, { domain: "example.com" })
const site = Layer.effect(Site, Effect.andThen(held, Zone))
typeOf(site).is<Layer.Layer<Site, never, Zone>>()
typeOf(site.pipe(Layer.provide(zone))).is<Layer.Layer<Site>>()
typeOf(Layer.provideMerge(site, zone)).is<Layer.Layer<Site | Zone>>()
typeOf(Layer.mergeAll(site, zone, Layer.empty)).is<Layer.Layer<Site | Zone, never, Zone>>()
typeOf(sample<[Layer.Success<typeof site>, Layer.Services<typeof site>]>()).is<[Site, Zone]>()
typeOf(program.pipe(Effect.provide(site))).is<Effect.Effect<number, Late | Lost, Zone>>()
typeOf(Effect.provide(program, [zone, Layer.succeed(Site)({ domain: "" })])).is<Effect.Effect<number, Late | Lost>>()
// @ts-expect-error the value has the wrong shape
Layer.succeed(Site, { domain: 1 })

typeOf(Config.all({ port: Config.port("PORT"), token: Config.redacted("TOKEN") })).is<
  Config.Config<{ port: number; token: Redacted.Redacted<string> }>
>()
typeOf(Config.int("ROWS").pipe(Config.withDefault(1), Config.nested("FARM"), Config.option)).is<
  Config.Config<Option.Option<number>>
>()
typeOf(Config.literals(["a", "b"], "KIND").pipe(Effect.asVoid)).is<Effect.Effect<void, Config.ConfigError>>()
typeOf(Config.duration("WAIT").pipe(Config.map(Duration.toSeconds))).is<Config.Config<number>>()
typeOf(FileSystem.FileSystem.use((fs) => Effect.orDie(fs.readFileString("a")))).is<
  Effect.Effect<string, never, FileSystem.FileSystem>
>()

const Plot = Schema.Struct({
  rows: Schema.NumberFromString.check(Schema.isInt(), Schema.makeFilter((rows) => rows > 0 || "none")),
  soil: Schema.Literals(["clay", "loam"]).pipe(Schema.withDecodingDefaultKey(Effect.succeed("clay" as const))),
  keeper: Schema.optional(Schema.String.pipe(Schema.check(Schema.isNonEmpty()))),
  trees: Schema.optionalKey(Schema.Array(Schema.NullOr(Schema.String))),
  tags: Schema.Record(Schema.String, Schema.Tuple([Schema.Boolean, Schema.Union([Schema.Int, Schema.Literal("all")])]))
})
type Tags = { readonly [key: string]: readonly [boolean, number | "all"] }
typeOf(sample<typeof Plot.Type>()).is<
  {
    readonly rows: number
    readonly soil: "clay" | "loam"
    readonly keeper?: string | undefined
    readonly trees?: readonly (string | null)[]
    readonly tags: Tags
  }
>()
typeOf(sample<Pick<typeof Plot.Encoded, "rows" | "soil">>()).is<
  { readonly rows: string; readonly soil?: "clay" | "loam" }
>()
typeOf(Schema.decodeUnknownEffect(Plot)({})).is<Effect.Effect<Schema.Schema.Type<typeof Plot>, Schema.SchemaError>>()
typeOf(Schema.TaggedStruct("Fig", { age: Schema.Int }).make({ age: 1 })).is<
  { readonly _tag: "Fig"; readonly age: number }
>()
// @ts-expect-error a check of text on a number
Schema.Int.check(Schema.isPattern(/a/))

class Crate extends Schema.Class<Crate>("Crate")({ size: Schema.NumberFromString }) {
  get double(): number {
    return this.size * 2
  }
}
typeOf(Schema.decodeSync(Schema.Array(Crate))([{ size: "1" }])).is<readonly Crate[]>()
typeOf(new Crate({ size: 1 }).double).is<number>()

interface Tree {
  readonly kids: readonly Tree[]
}
const Tree: Schema.Codec<Tree> = Schema.Struct({ kids: Schema.Array(Schema.suspend((): Schema.Codec<Tree> => Tree)) })
const Name = Schema.String.pipe(Schema.brand("Name"))
typeOf(Name.make("fig").length).is<number>()
// @ts-expect-error a plain string is no Name
typeOf<typeof Name.Type>("fig")

typeOf(
  Match.value(sample<"s" | "m" | "l">()).pipe(
    Match.when("s", () => 1),
    Match.whenOr("m", "l", (size) => size.length),
    Match.exhaustive
  )
).is<number>()
typeOf(
  Match.type<Late | Lost>().pipe(Match.tag("Late", (late) => late.days), Match.orElse((lost) => lost._tag))(new Lost())
).is<number | "Lost">()
typeOf(
  Match.value(sample<string | number>()).pipe(
    Match.when(Match.string, (text) => text.length),
    Match.orElse((n) => n + 1)
  )
).is<number>()
typeOf(
  Match.value(sample<{ rows: number; soil: string }>()).pipe(
    Match.when({ rows: (n) => n > 1 }, (plot) => plot.soil),
    Match.orElse((plot) => plot.soil)
  )
).is<string>()
// @ts-expect-error "m" is left
Match.value(sample<"s" | "m">()).pipe(Match.when("s", () => 1), Match.exhaustive)

typeOf(
  Option.fromNullishOr(sample<string | null>()).pipe(
    Option.map((text) => text.length),
    Option.filter((n) => n > 0),
    Option.getOrElse(() => 0)
  )
).is<number>()
typeOf(pipe(List.range(1, 3), List.filter((n) => n > 1), List.map(String), List.groupBy((text) => text))).is<
  { [key: string]: [string, ...string[]] }
>()
typeOf(Record.map({ a: 1, b: 2 }, (n, key) => key + n)).is<{ a: string; b: string }>()
typeOf(pipe({ a: 1, b: "" }, Struct.pick(["a"]))).is<{ a: number }>()
typeOf(flow((a: number, b: number) => a + b, String)).is<(a: number, b: number) => string>()

function decodeWith<A, I>(schema: Schema.Codec<A, I>, input: I): A {
  return Schema.decodeSync(schema)(input)
}
typeOf(decodeWith(Crate, { size: "1" })).is<Crate>()
typeOf(decodeWith(Schema.Struct({ crate: Schema.NullOr(Crate) }), { crate: null })).is<
  { readonly crate: Crate | null }
>()

const either = (late: boolean) => late ? Effect.fail(new Late({ days: 1 })) : Effect.map(Zone, (found) => found.domain)
typeOf(Effect.gen(function*() {
  return yield* either(true)
})).is<Effect.Effect<string, Late, Zone>>()
const annotated: Effect.Effect<readonly string[], Late | Lost, Zone> = Effect.forEach(
  [true],
  (late): Effect.Effect<string, Late, Zone> => either(late)
)
typeOf(annotated.pipe(Effect.catchTag(["Late", "Lost"], (error) => Effect.succeed(error._tag)))).is<
  Effect.Effect<readonly string[] | "Late" | "Lost", never, Zone>
>()
typeOf(
  annotated.pipe(Effect.catchIf((error) => error._tag === "Late", (late) => Effect.succeed(late.days)), Effect.flip)
).is<Effect.Effect<Lost, number | readonly string[], Zone>>()
typeOf(annotated.pipe(Effect.tapError((error) => Effect.logError(error.message)), Effect.ignore)).is<
  Effect.Effect<void, never, Zone>
>()
typeOf(Effect.tryPromise({ try: async () => 1, catch: () => new Lost() }).pipe(Effect.zip(Effect.succeed("")))).is<
  Effect.Effect<[number, string], Lost>
>()
typeOf(Layer.unwrap(Effect.as(Config.string("A"), site))).is<Layer.Layer<Site, Config.ConfigError, Zone>>()
typeOf(Context.Reference("Rows", { defaultValue: () => 1 }).pipe(Effect.map((rows) => rows + 1))).is<
  Effect.Effect<number>
>()
typeOf(Config.string("A").pipe(Config.withDefault("a"), Config.orElse(() => Config.int("B")))).is<
  Config.Config<string | number>
>()
typeOf(Config.schema(Config.Array(Schema.Int), "A")).is<Config.Config<readonly number[]>>()
