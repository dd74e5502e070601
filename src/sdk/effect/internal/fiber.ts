// The loop that runs Effects. It keeps its own stack, so the depth of an Effect is not limited by the engine's.

import {
  type AnyEffect,
  ASYNC,
  CHAIN,
  DEFER,
  die,
  type Effect,
  type Exit,
  FAILURE,
  GENERATE,
  PROVIDE,
  succeed,
  SUCCESS
} from "./core.ts"
import { noServices, type Services } from "./services.ts"

/** A CHAIN instruction that waits for its first part, a suspended generator, or services to go back to. */
type Frame =
  | {
    readonly _op: typeof CHAIN
    readonly _onSuccess: (value: unknown) => unknown
    readonly _onFailure: (cause: unknown) => unknown
  }
  | { readonly _op: typeof GENERATE; readonly generator: Iterator<unknown, unknown, unknown> }
  | { readonly _op: typeof PROVIDE; readonly outer: Services }

interface Fiber {
  readonly stack: Frame[]
  services: Services
  readonly onExit: (exit: Exit<any, any>) => void
}

let running: Fiber | undefined

/** The services of the Effect that is running now. */
export function currentServices(): Services {
  return running === undefined ? noServices : running.services
}

/** Runs `effect` at once, as far as it gets without waiting for a promise. Calls `onExit` when it is done. */
export function fork<A, E>(effect: Effect<A, E, any>, services: Services, onExit: (exit: Exit<A, E>) => void): void {
  run({ stack: [], services, onExit }, effect)
}

function run(fiber: Fiber, effect: AnyEffect): void {
  const outer = running
  running = fiber
  let outcome: Exit<unknown, unknown> | undefined
  for (;;) {
    try {
      outcome = advance(fiber, effect)
      break
    } catch (defect) {
      effect = die(defect)
    }
  }
  running = outer
  if (outcome !== undefined) fiber.onExit(outcome)
}

/** Gives the outcome, or `undefined` if the fiber has to wait. One function, as calls are what the engine is slowest at. */
function advance(fiber: Fiber, current: any): Exit<unknown, unknown> | undefined {
  const stack = fiber.stack
  for (;;) {
    switch (current?._op) {
      case SUCCESS: {
        const frame = stack.pop()
        if (frame === undefined) return current
        if (frame._op === CHAIN) {
          current = frame._onSuccess(current.value)
        } else if (frame._op === GENERATE) {
          const step = frame.generator.next(current.value)
          if (step.done === true) {
            current = succeed(step.value)
          } else {
            stack.push(frame)
            current = step.value
          }
        } else {
          fiber.services = frame.outer
        }
        break
      }
      case CHAIN:
        stack.push(current)
        current = current._first
        break
      case DEFER:
        current = current._effect(fiber.services)
        break
      case GENERATE: {
        const generator = current._first()
        const step = generator.next()
        if (step.done === true) {
          current = succeed(step.value)
        } else {
          stack.push({ _op: GENERATE, generator })
          current = step.value
        }
        break
      }
      case PROVIDE:
        stack.push({ _op: PROVIDE, outer: fiber.services })
        fiber.services = current._onSuccess(fiber.services)
        current = current._first
        break
      case FAILURE: {
        const frame = stack.pop()
        if (frame === undefined) return current
        if (frame._op === CHAIN) current = frame._onFailure(current.cause)
        else if (frame._op === PROVIDE) fiber.services = frame.outer
        break
      }
      case ASYNC:
        current = start(fiber, current._first)
        if (current === undefined) return undefined
        break
      default:
        throw new TypeError(`Not a valid effect: ${describe(current)}`)
    }
  }
}

/** Gives the next Effect if `register` resumed at once; otherwise the fiber runs again when it does. */
function start(fiber: Fiber, register: (resume: (next: AnyEffect) => void) => void): AnyEffect | undefined {
  let immediate: AnyEffect | undefined
  let waiting = false
  register((next) => {
    if (waiting) run(fiber, next)
    else immediate = next
  })
  waiting = true
  return immediate
}

function describe(value: unknown): string {
  if (value instanceof Promise) return "a Promise (wrap it in Effect.promise)"
  return value === undefined || value === null ? String(value) : `a value of type ${typeof value}`
}
