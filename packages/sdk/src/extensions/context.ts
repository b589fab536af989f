import { describeCause } from "@noeta/runtime/describe-cause"
import type { TaskState } from "@noeta/runtime/state"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import { isPromiseLike } from "effect/Predicate"

/** The task on whose behalf a guard, a policy or a content channel is called. */
export interface StepContext {
  readonly taskId: string
  /** The task at the top of its tree. */
  readonly rootId: string
  readonly agent: string
  readonly workspaceDir: string
  /** These count the task alone, over its whole life. */
  readonly steps: number
  readonly toolCalls: number
  readonly costUsd: number
}

export const stepContext = ({ id, rootId, agent, config, steps, toolCalls, costUsd }: TaskState): StepContext => ({
  taskId: id,
  rootId,
  agent,
  workspaceDir: config.cwd,
  steps,
  toolCalls,
  costUsd
})

export type Awaitable<A> = A | PromiseLike<A>

/** Calls the user's code now, and so what it gives is to be run at once. A synchronous call gives a ready Exit. */
export const callNow = <A>(callback: () => Awaitable<A>, onEnd?: () => void): Effect.Effect<A, unknown> => {
  let exit: Exit.Exit<A, unknown> | undefined
  let resume: ((exit: Exit.Exit<A, unknown>) => void) | undefined
  const end = (outcome: Exit.Exit<A, unknown>): Exit.Exit<A, unknown> => {
    onEnd?.()
    resume?.(outcome)
    return (exit = outcome)
  }
  try {
    const result = callback()
    if (!isPromiseLike(result)) return end(Exit.succeed(result))
    Promise.resolve(result as PromiseLike<A>).then(
      (value) => end(Exit.succeed(value)),
      (error) => end(Exit.fail(error))
    )
    return Effect.async((later) => void (exit ? later(exit) : (resume = later)))
  } catch (error) {
    return end(Exit.fail(error))
  }
}

/** Calls the user's code, which may or may not be asynchronous. */
export const calling = <A>(callback: () => Awaitable<A>): Effect.Effect<A, unknown> =>
  Effect.suspend(() => callNow(callback))

/**
 * The base of an argument with a `signal`, which is aborted if the calling fiber ends before the call does. Most calls
 * never read it, so it is made on demand. It is an own property, so that it survives a spread, and its getter is
 * shared, so that V8 keeps such objects fast.
 */
class Abortable {
  static readonly #property: PropertyDescriptor = {
    enumerable: true,
    get(this: Abortable) {
      return (this.#signal ??= this.#watchCaller())
    }
  }

  declare readonly signal: AbortSignal
  #caller = Option.getOrUndefined(Fiber.getCurrentFiber())
  #signal: AbortSignal | undefined
  #abort: (() => void) | undefined

  constructor() {
    Object.defineProperty(this, "signal", Abortable.#property)
  }

  static end(argument: Abortable): void {
    // A call that has outlived its caller stays aborted, for whoever reads the signal later.
    if (argument.#caller?.unsafePoll()) return
    if (argument.#abort) argument.#caller?.removeObserver(argument.#abort)
    argument.#caller = undefined
  }

  #watchCaller(): AbortSignal {
    const controller = new AbortController()
    this.#caller?.addObserver((this.#abort = () => controller.abort()))
    return controller.signal
  }
}

/** `callNow`, with an argument that has these fields, and a `signal` that interruption aborts. */
export const callWithSignal = <Base extends object, Own extends object, A>(
  base: Base,
  own: Own,
  callback: (given: Omit<Base, keyof Own> & Own & { readonly signal: AbortSignal }) => Awaitable<A>
): Effect.Effect<A, unknown> => {
  const argument = Object.assign(new Abortable(), base, own)
  return callNow(
    () => callback(argument),
    () => Abortable.end(argument)
  )
}

export const describeError = (error: unknown): string => describeCause(Cause.fail(error))
