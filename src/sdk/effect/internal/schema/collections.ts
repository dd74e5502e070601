// Schemas of objects and arrays.

import { guard, unsupported } from "../../../runtime/guard.ts"
import { format } from "../format.ts"
import { refuseArgument, setOwn, type Simplify } from "../function.ts"
import {
  ABSENT,
  type Annotations,
  apply,
  type Codec,
  construct,
  Invalid,
  invalid,
  type Issue,
  makeSchema,
  type Node,
  nodeOf,
  type Run,
  schemaMethods,
  type Top
} from "./node.ts"
import { DECIMAL, Literal } from "./scalars.ts"

/** Gathers the members of one object or array, and what is wrong with them. */
class Assembly {
  readonly #output: Record<PropertyKey, unknown>
  readonly #run: Run
  #issues: Issue[] | undefined

  constructor(output: object, run: Run) {
    this.#output = output as Record<PropertyKey, unknown>
    this.#run = run
  }

  /** `input` may be `ABSENT`. */
  add(key: PropertyKey, node: Node, input: unknown, outputKey: PropertyKey = key): void {
    if (this.#issues !== undefined && !this.#run.allErrors) return
    if (this.#run.mode === "make" && node.madeAs !== undefined && (input === ABSENT || input === undefined)) {
      input = node.madeAs
    }
    if (input === ABSENT) input = node.whenAbsent === undefined ? invalid("Missing key") : node.whenAbsent(this.#run)
    if (input === ABSENT) return
    const output = input instanceof Invalid ? input : apply(node, input, this.#run)
    if (output instanceof Invalid) this.#reject(key, output)
    else setOwn(this.#output, outputKey, output)
  }

  refuse(key: PropertyKey): void {
    if (this.#issues === undefined || this.#run.allErrors) this.#reject(key, invalid("Expected no excess property"))
  }

  finish(): unknown {
    return this.#issues === undefined ? this.#output : new Invalid(this.#issues)
  }

  #reject(key: PropertyKey, reason: Invalid): void {
    this.#issues ??= []
    this.#issues.push(...reason.at(key).issues)
  }
}

const isObject = (input: unknown): boolean => typeof input === "object" && input !== null && !Array.isArray(input)

function struct(fields: Fields): Node {
  const keys = Reflect.ownKeys(fields)
  // As the type `{}` does, a struct without fields takes anything but null and undefined.
  if (keys.length === 0) {
    return {
      admits: (input) => input !== null && input !== undefined,
      expected: () => "object | array",
      shape: "compound"
    }
  }
  const nodes = keys.map((key) => nodeOf(fields[key]))
  const convert = (input: Record<PropertyKey, unknown>, run: Run): unknown => {
    const assembly = new Assembly({}, run)
    if (run.excess === "error") {
      for (const key of Reflect.ownKeys(input)) if (!Object.hasOwn(fields, key)) assembly.refuse(key)
    }
    for (let i = 0; i < keys.length; i++) {
      assembly.add(keys[i], nodes[i], Object.hasOwn(input, keys[i]) ? input[keys[i]] : ABSENT)
    }
    return assembly.finish()
  }
  const isTag = (node: Node): boolean =>
    node.literals?.length === 1 && (node.literals[0] ?? null) !== null && node.whenAbsent === undefined
  const tags = keys.flatMap((key, i) => isTag(nodes[i]) ? [[key, nodes[i].literals?.[0]] as const] : [])
  return { admits: isObject, expected: () => "object", convert, tags, shape: "compound" }
}

export type Fields = { readonly [key: PropertyKey]: Top }

type Shape<F extends Fields, Side extends "Type" | "Encoded", Marker> = Simplify<
  & { readonly [K in keyof F as F[K] extends Marker ? never : K]: F[K][Side] }
  & { readonly [K in keyof F as F[K] extends Marker ? K : never]?: F[K][Side] }
>
type TypeOf<F extends Fields> = Shape<F, "Type", { readonly "~type.optional": true }>
type EncodedOf<F extends Fields> = Shape<F, "Encoded", { readonly "~encoded.optional": true }>

export interface Struct<F extends Fields> extends Codec<TypeOf<F>, EncodedOf<F>> {
  readonly fields: F
}

/** Keys come out in the order of `fields`; others are stripped. */
export function Struct<const F extends Fields>(fields: F): Struct<F> {
  return makeSchema(struct(fields), { fields })
}

export interface TaggedStruct<Tag extends string, F extends Fields>
  extends Struct<Simplify<{ readonly _tag: Literal<Tag> } & F>>
{
  readonly "~make": TypeOf<F> & { readonly _tag?: Tag }
}

/** A struct with the field `_tag`, which `make` fills in. */
export function TaggedStruct<const Tag extends string, const F extends Fields>(
  tag: Tag,
  fields: F
): TaggedStruct<Tag, F> {
  const _tag = makeSchema({ ...nodeOf(Literal(tag)), madeAs: tag }, { literal: tag })
  return Struct({ _tag, ...fields }) as never
}

export interface Class<Self, F extends Fields> extends Codec<Self, EncodedOf<F>> {
  new(...value: {} extends TypeOf<F> ? [value?: TypeOf<F>] : [value: TypeOf<F>]): TypeOf<F>
  readonly "~make": TypeOf<F>
  readonly identifier: string
  readonly fields: F
}

function classNode(Made: new(value: unknown) => object, identifier: string, inner: Node): Node {
  const takesFields = (run: Run): boolean => run.mode === "decode" || run.mode === "make"
  const convert = (input: unknown, run: Run): unknown => {
    if (run.mode === "check" || (run.mode === "make" && input instanceof Made)) return input
    const output = apply(inner, input, run)
    return run.mode === "encode" || output instanceof Invalid ? output : new Made(output)
  }
  return {
    ...inner,
    admits: (input, run) => takesFields(run) ? inner.admits(input, run) : input instanceof Made,
    claims: (_, run) => !takesFields(run),
    expected: (run) => takesFields(run) ? inner.expected(run) : identifier,
    convert,
    checks: undefined
  }
}

/** `class Plot extends Schema.Class<Plot>("Plot")({ rows: Schema.Int }) {}`. Decoding gives instances, and `new` checks. */
export function Class<Self>(
  identifier: string
): <const F extends Fields>(fields: F | Struct<F>, annotations?: Annotations) => Class<Self, F> {
  return (given) => {
    const schema = (Object.hasOwn(given, "_node") ? given : Struct(given as Fields)) as Struct<Fields>
    class Base {
      static readonly identifier = identifier
      static readonly fields = schema.fields

      static get _node(): Node {
        return classNode(this, identifier, nodeOf(schema))
      }

      constructor(value: unknown = {}) {
        Object.assign(this, construct(nodeOf(schema), value))
      }

      toString(): string {
        return `${identifier}(${format({ ...this })})`
      }
    }
    return guard("Schema.Class", Object.assign(Base, schemaMethods)) as never
  }
}

/** `elements` come first; any further ones must fit `rest`. */
function sequence(elements: readonly Node[], rest: Node | undefined): Node {
  const convert = (input: readonly unknown[], run: Run): unknown => {
    const assembly = new Assembly([], run)
    for (let i = 0; i < input.length || i < elements.length; i++) {
      const node = elements[i] ?? rest
      if (node === undefined) assembly.refuse(i)
      else assembly.add(i, node, i < input.length ? input[i] : ABSENT)
    }
    return assembly.finish()
  }
  return { admits: Array.isArray, expected: () => "array", convert, shape: "compound" }
}

export function ArraySchema<S extends Top>(item: S): Codec<readonly S["Type"][], readonly S["Encoded"][]> {
  return makeSchema(sequence([], nodeOf(item)), { value: item })
}

export function NonEmptyArray<S extends Top>(
  item: S
): Codec<readonly [S["Type"], ...S["Type"][]], readonly [S["Encoded"], ...S["Encoded"][]]> {
  return makeSchema(sequence([nodeOf(item)], nodeOf(item)), { value: item })
}

type Elements<Items extends readonly Top[], Side extends "Type" | "Encoded"> = {
  readonly [K in keyof Items]: Items[K][Side]
}

export function Tuple<const Items extends readonly Top[]>(
  elements: Items
): Codec<Elements<Items, "Type">, Elements<Items, "Encoded">> {
  if (!Array.isArray(elements)) throw unsupported("Schema.Tuple without an array of elements")
  return makeSchema(sequence(elements.map(nodeOf), undefined), { elements })
}

/** Keys that do not fit `key` are left out. */
function dictionary(key: Node, value: Node): Node {
  const convert = (input: Record<string, unknown>, run: Run): unknown => {
    const assembly = new Assembly({}, run)
    for (const name of Object.keys(input)) {
      const converted = apply(key, !key.admits(name, run) && DECIMAL.test(name) ? Number(name) : name, run)
      if (!(converted instanceof Invalid)) assembly.add(name, value, input[name], converted as PropertyKey)
    }
    return assembly.finish()
  }
  return { admits: isObject, expected: () => "object", convert, shape: "compound" }
}

type Entries<Key, V extends Top, Side extends "Type" | "Encoded", Marker> = V extends Marker
  ? { readonly [K in Key & PropertyKey]?: V[Side] }
  : { readonly [K in Key & PropertyKey]: V[Side] }

/** With literals as keys, each of them is required. */
export function RecordSchema<K extends Codec<PropertyKey, PropertyKey>, V extends Top>(
  key: K,
  value: V
): Codec<
  Entries<K["Type"], V, "Type", { readonly "~type.optional": true }>,
  Entries<K["Encoded"], V, "Encoded", { readonly "~encoded.optional": true }>
>
export function RecordSchema(key: Top, value: Top, options?: unknown): Top {
  refuseArgument("Schema.Record with options", options)
  const { literals } = nodeOf(key)
  const node = literals === undefined
    ? dictionary(nodeOf(key), nodeOf(value))
    : struct(Object.fromEntries(literals.map((name) => [name, value])))
  return makeSchema(node, { key, value })
}
