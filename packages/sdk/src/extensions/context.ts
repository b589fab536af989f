import { describeCause } from "@noeta/runtime/describe-cause"
import type { TaskState } from "@noeta/runtime/state"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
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

const ignore = (): void => {}

/**
 * Calls the user's code now, and so what it gives is to be run at once. A synchronous call gives a ready Exit.
 * `abort` runs if the wait for an asynchronous one is interrupted.
 */
export const callNow = <A>(callback: () => Awaitable<A>, abort: () => void = ignore): Effect.Effect<A, unknown> => {
  try {
    const result = callback()
    if (!isPromiseLike(result)) return Effect.succeed(result)
    const exit = Promise.resolve(result as PromiseLike<A>).then(Exit.succeed, Exit.fail)
    return Effect.async((resume) => {
      void exit.then(resume)
      return Effect.sync(abort)
    })
  } catch (error) {
    return Effect.fail(error)
  }
}

/** Calls the user's code, which may or may not be asynchronous. */
export const calling = <A>(callback: () => Awaitable<A>): Effect.Effect<A, unknown> =>
  Effect.suspend(() => callNow(callback))

/**
 * The base of an argument with a `signal`. Node is slow to make one, so it waits until it is read. It is an own
 * property, so that it survives a spread, and its getter is shared, so that V8 keeps such objects fast.
 */
class Abortable {
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: Abortable) {
      return this.#controller.signal
    }
  }

  declare readonly signal: AbortSignal
  readonly #controller = new AbortController()

  constructor() {
    Object.defineProperty(this, "signal", Abortable.#signal)
  }

  static abort(argument: Abortable): void {
    argument.#controller.abort()
  }
}

/** `callNow`, with a `signal` that interruption aborts. */
export const callWithSignal = <Given extends object, A>(
  given: Given,
  callback: (given: Given & { readonly signal: AbortSignal }) => Awaitable<A>
): Effect.Effect<A, unknown> => {
  const argument = Object.assign(new Abortable(), given)
  return callNow(
    () => callback(argument),
    () => Abortable.abort(argument)
  )
}

export const describeError = (error: unknown): string => describeCause(Cause.fail(error))
