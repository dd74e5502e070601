// Functions over objects with known keys. The keys keep the order that they have in the object.

import { dual, type Simplify } from "./internal/function.ts"

function select(self: Record<PropertyKey, unknown>, keys: readonly PropertyKey[], listed: boolean): object {
  return Object.fromEntries(
    Reflect.ownKeys({ ...self }).filter((key) => keys.includes(key) === listed).map((key) => [key, self[key]])
  )
}

export const pick: {
  <S extends object, const Keys extends readonly (keyof S)[]>(keys: Keys): (self: S) => Simplify<Pick<S, Keys[number]>>
  <S extends object, const Keys extends readonly (keyof S)[]>(self: S, keys: Keys): Simplify<Pick<S, Keys[number]>>
} = dual(2, (self, keys) => select(self, keys, true))

export const omit: {
  <S extends object, const Keys extends readonly (keyof S)[]>(keys: Keys): (self: S) => Simplify<Omit<S, Keys[number]>>
  <S extends object, const Keys extends readonly (keyof S)[]>(self: S, keys: Keys): Simplify<Omit<S, Keys[number]>>
} = dual(2, (self, keys) => select(self, keys, false))
