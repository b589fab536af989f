import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Runtime from "effect/Runtime"

/** The fibers of one actor. Unlike a `FiberSet`, it needs no Scope, which would cost as much as a step. */
export interface Crew {
  /** Starts an interruptible fiber, unless the crew is stopping. */
  readonly fork: <A, E>(effect: Effect.Effect<A, E>) => Fiber.RuntimeFiber<A, E> | undefined
  /** Interrupts them all, and returns once they have ended. */
  readonly stop: Effect.Effect<void>
}

export const makeCrew = (runtime: Runtime.Runtime<never>): Crew => {
  const fibers = new Set<Fiber.RuntimeFiber<unknown, unknown>>()
  let stopping = false
  return {
    fork: (effect) => {
      if (stopping) return undefined
      const fiber = Runtime.runFork(runtime, Effect.interruptible(effect), { immediate: false })
      fibers.add(fiber)
      fiber.addObserver(() => fibers.delete(fiber))
      return fiber
    },
    stop: Effect.suspend(() => {
      stopping = true
      return fibers.size > 0 ? Fiber.interruptAll([...fibers]) : Effect.void
    })
  }
}
