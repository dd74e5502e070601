import { Context, Effect, Layer } from "effect"
import { report } from "./report.mjs"

const [A, B, C] = ["A", "B", "C"].map((key) => Context.Service(key))
class Site extends Context.Service()("Site") {
  static layer = Layer.succeed(this, "site")
}

const exits = (...effects) => effects.map((effect) => Effect.runSyncExit(effect))
const visible = Effect.all([A, B, C].map((key) => Effect.serviceOption(key)))
const provided = (...layers) => exits(...layers.map((layer) => Effect.provide(visible, layer)))
const a = Layer.succeed(A, "a")
const otherA = Layer.succeed(A, "other a")
const bFromA = Layer.effect(B, Effect.map(A, (value) => `b of ${value}`))

function counted(use) {
  let builds = 0
  return [...exits(use(Layer.sync(A, () => ++builds))), builds]
}

await report({
  keys: () => [
    A.key,
    Site.key,
    A.of(1),
    Site.of(2),
    Object.assign(Context.Service("D"), { layer: 1 }).layer,
    A.pipe((key) => key.key),
    JSON.stringify(A)
  ],
  lookups: () =>
    exits(
      A,
      Site,
      Effect.service(A),
      Effect.provideService(Effect.service(A), A, 1),
      A.pipe(Effect.provideService(Context.Service("A"), undefined)),
      Effect.provide(Site.use(Effect.succeed), Site.layer),
      Effect.provideService(A.use((n) => Effect.fail(n)), A, 1),
      Effect.provideService(Effect.provideService(A, A, "inner"), A, "outer"),
      Effect.provideService(Effect.sync(() => Effect.runSyncExit(A)), A, "not inherited")
    ),
  "services end with their effect": async () => [
    await Effect.runPromise(Effect.provide(
      Effect.gen(function*() {
        yield* Effect.ignore(Effect.provideService(Effect.fail(1), A, "failed"))
        const inner = yield* Effect.provideService(Effect.andThen(Effect.promise(async () => 1), A), A, "inner")
        return [inner, yield* A]
      }),
      a
    ))
  ],
  reference() {
    let made = 0
    const Level = Context.Reference("Level", { defaultValue: () => ++made })
    return [
      made,
      ...exits(
        Level,
        Level,
        Effect.serviceOption(Level),
        Effect.provideService(Level, Level, 9),
        Effect.provide(Level, Layer.succeed(Level, 8))
      )
    ]
  },
  constructors: () =>
    provided(
      Layer.empty,
      a,
      Layer.succeed(A)(1),
      Layer.succeed(A, undefined),
      Layer.sync(A, () => 2),
      Layer.sync(A)(() => 3),
      Layer.effect(A)(Effect.succeed(4)),
      Layer.effect(A, Effect.fail("bad")),
      Layer.effectDiscard(Effect.succeed(1)),
      Layer.effectDiscard(Effect.fail("bad")),
      Layer.unwrap(Effect.succeed(a))
    ),
  isLayer: () => [a, Layer.empty, A, Effect.void, null, {}].map(Layer.isLayer),
  merging: () =>
    provided(
      Layer.merge(a, otherA),
      a.pipe(Layer.merge(Layer.succeed(B, 1))),
      Layer.merge(a, [otherA, Layer.succeed(C, 1)]),
      Layer.mergeAll(a, bFromA),
      Layer.mergeAll(otherA, a, Layer.succeed(B, 1)),
      Layer.mergeAll(a, Layer.mergeAll(otherA, Layer.succeed(B, 1), Layer.succeed(C, 1))),
      [a, otherA],
      [a, bFromA]
    ),
  feeding: () =>
    provided(
      Layer.provide(bFromA, a),
      bFromA.pipe(Layer.provide([otherA, a])),
      Layer.provideMerge(bFromA, a),
      otherA.pipe(Layer.provideMerge(a)),
      Layer.provideMerge(Layer.mergeAll(otherA, bFromA), a),
      Layer.provide(Layer.unwrap(Effect.map(A, (value) => Layer.succeed(C, value))), a)
    ),
  "a shared layer is unchanged by what extends it"() {
    const base = Layer.effectDiscard(Effect.void).pipe(Layer.provideMerge(a))
    const seen = (key, inner) => Layer.provide(Layer.effect(key, visible), inner)
    return provided(Layer.mergeAll(seen(B, Layer.provideMerge(otherA, base)), seen(C, base)))
  },
  "outer services": () =>
    exits(
      Effect.provide(Effect.provide(visible, bFromA), a),
      visible.pipe(Effect.provide(bFromA), Effect.provideService(A, 1))
    ),
  "built once": () =>
    [
      (layer) => Effect.provide(A, Layer.mergeAll(layer, layer, Layer.provide(bFromA, layer))),
      (layer) => Effect.all([Effect.provide(A, layer), Effect.provide(A, layer)]),
      (layer) => Effect.provide(Effect.all([A, Effect.provide(A, layer)]), layer),
      (layer) => Effect.provide(Effect.all([Effect.provide(A, layer), Effect.provide(A, layer)]), Layer.empty),
      (layer) => Effect.provide(B, Layer.provide(Layer.effect(B, Effect.provide(A, layer)), layer))
    ].flatMap(counted),
  "release order"() {
    const trace = []
    const note = (text) => Effect.sync(() => void trace.push(text))
    const held = (key) =>
      Layer.effect(
        key,
        Effect.acquireRelease(note(`open ${key.key}`), () => Effect.flatMap(visible, (seen) => note([key.key, seen])))
      )
    const layers = Layer.provideMerge(held(B), held(A))
    return [
      ...exits(
        Effect.provide(note("use"), layers),
        Effect.provide(note("unused"), Layer.provide(Layer.effectDiscard(Effect.fail(1)), layers))
      ),
      trace
    ]
  },
  "long chains"() {
    const keys = Array.from({ length: 1000 }, (_, i) => Context.Service(`k${i}`))
    const layers = keys.map((key, i) =>
      Layer.effect(key, i === 0 ? Effect.succeed(0) : Effect.map(keys[i - 1], (n) => n + 1))
    )
    const ends = Effect.all([keys[0], keys.at(-1)])
    return exits(
      Effect.provide(ends, layers.reduce((below, layer) => Layer.provideMerge(layer, below))),
      Effect.provide(ends, layers.reduceRight((above, layer) => Layer.provideMerge(above, layer))),
      Effect.provide(ends, Layer.mergeAll(...keys.map((key, i) => Layer.succeed(key, i))))
    )
  }
})
