// A step calls some fifty hooks, and most give a ready value. Such a value needs no trip through the fiber.
// These combinators may call their function at once, so what they give is to be run at once, and not kept for later.
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import { type YieldWrap, yieldWrapGet } from "effect/Utils"

export const isReady = <A>(effect: Effect.Effect<A, unknown>): effect is Exit.Success<A, never> =>
  (effect as Partial<Exit.Success<A, never>>)._tag === "Success"

/** `Effect.void`, typed for a hook that could have given a value. Those who call hooks know it by sight. */
export const nothing = Effect.void as Effect.Effect<any>

const ready = <A>(value: A): Effect.Effect<A> => (value === undefined ? nothing : Effect.succeed(value))

/** Stands in for the result of a hook that, in plain JavaScript, gave none. */
export const noEffect: Effect.Effect<never> = Effect.dieMessage("the hook returned no Effect")

/** Calls a hook now. One that throws gives a defect. */
export const begin = <A, E>(hook: () => Effect.Effect<A, E>): Effect.Effect<A, E> => {
  try {
    return hook() ?? noEffect
  } catch (defect) {
    return Effect.die(defect)
  }
}

export const flatMap = <A, E, B, E2>(
  effect: Effect.Effect<A, E>,
  next: (value: A) => Effect.Effect<B, E2>
): Effect.Effect<B, E | E2> => (isReady(effect) ? next(effect.value) : Effect.flatMap(effect, next))

export const map = <A, E, B>(effect: Effect.Effect<A, E>, change: (value: A) => B): Effect.Effect<B, E> =>
  isReady(effect) ? ready(change(effect.value)) : Effect.flatMap(effect, (value) => ready(change(value)))

export const mapError = <A, E, E2>(effect: Effect.Effect<A, E>, change: (error: E) => E2): Effect.Effect<A, E2> =>
  isReady(effect) ? effect : Effect.mapError(effect, change)

export const catchAll = <A, E, B, E2>(
  effect: Effect.Effect<A, E>,
  recover: (error: E) => Effect.Effect<B, E2>
): Effect.Effect<A | B, E2> => (isReady(effect) ? effect : Effect.catchAll(effect, recover))

export const catchAllCause = <A, E, B, E2>(
  effect: Effect.Effect<A, E>,
  recover: (cause: Cause.Cause<E>) => Effect.Effect<B, E2>
): Effect.Effect<A | B, E2> => (isReady(effect) ? effect : Effect.catchAllCause(effect, recover))

export const matchEffect = <A, E, B, E2, E3>(
  effect: Effect.Effect<A, E>,
  cases: {
    readonly onSuccess: (value: A) => Effect.Effect<B, E2>
    readonly onFailure: (error: E) => Effect.Effect<B, E3>
  }
): Effect.Effect<B, E2 | E3> => (isReady(effect) ? cases.onSuccess(effect.value) : Effect.matchEffect(effect, cases))

type Yield<E = any> = YieldWrap<Effect.Effect<any, E>>

const resume = <A>(body: Generator<Yield, A, any>, value?: unknown): Effect.Effect<A, any> => {
  for (let step = body.next(value); ;) {
    if (step.done) return ready(step.value)
    const effect = yieldWrapGet(step.value)
    if (!isReady(effect)) return Effect.flatMap(effect, (later) => resume(body, later))
    step = body.next(effect.value)
  }
}

/** As `Effect.fnUntraced`, but a call runs the body at once, up to the first effect that is not ready. */
export const fn =
  <Yielded extends Yield, A, Args extends Array<unknown>>(body: (...args: Args) => Generator<Yielded, A, never>) =>
  (
    ...args: Args
  ): Effect.Effect<A, [Yielded] extends [never] ? never : [Yielded] extends [Yield<infer E>] ? E : never> => {
    try {
      return resume(body(...args))
    } catch (defect) {
      return Effect.die(defect)
    }
  }
