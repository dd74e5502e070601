// Descriptions of data, which decode, encode and check values.

export {
  isBetween,
  isEndsWith,
  isGreaterThan,
  isGreaterThanOrEqualTo,
  isInt,
  isLessThan,
  isLessThanOrEqualTo,
  isMaxLength,
  isMinLength,
  isNonEmpty,
  isPattern,
  isStartsWith,
  makeFilter
} from "./internal/schema/checks.ts"
export {
  ArraySchema as Array,
  Class,
  NonEmptyArray,
  RecordSchema as Record,
  Struct,
  TaggedStruct,
  Tuple
} from "./internal/schema/collections.ts"
export {
  decodeEffect,
  decodeSync,
  decodeUnknownEffect,
  decodeUnknownOption,
  decodeUnknownResult,
  decodeUnknownSync,
  encodeEffect,
  encodeSync,
  is
} from "./internal/schema/decode.ts"
export type { SchemaError } from "./internal/schema/decode.ts"
export type { Codec, Schema, Top } from "./internal/schema/node.ts"
export {
  Any,
  BooleanSchema as Boolean,
  Enum,
  Finite,
  FiniteFromString,
  fromJsonString,
  Int,
  Literal,
  Literals,
  NonEmptyString,
  Null,
  NumberFromString,
  NumberSchema as Number,
  StringSchema as String,
  Trim,
  Undefined,
  Unknown,
  URLFromString
} from "./internal/schema/scalars.ts"
export {
  annotate,
  brand,
  check,
  mutable,
  NullishOr,
  NullOr,
  optional,
  optionalKey,
  suspend,
  UndefinedOr,
  Union,
  withDecodingDefault,
  withDecodingDefaultKey
} from "./internal/schema/unions.ts"
