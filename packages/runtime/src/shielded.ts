import * as Effect from "effect/Effect"
import * as RuntimeFlags from "effect/RuntimeFlags"

/** Makes an effect and runs it without interruption. Where the caller has seen to that already, it adds one operation. */
export const shielded = <A, E>(make: () => Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.withFiberRuntime((_, { runtimeFlags }) =>
    RuntimeFlags.interruption(runtimeFlags) ? Effect.uninterruptible(Effect.suspend(make)) : make()
  )
