import * as Effect from "effect/Effect"
import { begin } from "./eager.ts"
import { shielded } from "./shielded.ts"

/** A lock for short writes. Neither the wait nor the work can be interrupted, which makes it far cheaper than `atMost`. */
export interface Turns {
  readonly isTaken: () => boolean
  readonly take: <A, E>(work: () => Effect.Effect<A, E>) => Effect.Effect<A, E>
}

export const makeTurns = (): Turns => {
  const waiting: Array<Effect.Latch> = []
  let isTaken = false

  const passOn = <A, E>(outcome: Effect.Effect<A, E>): Effect.Effect<A, E> => {
    isTaken = waiting.length > 0
    waiting.shift()?.unsafeOpen()
    return outcome
  }
  const hold: Turns["take"] = (work) =>
    Effect.matchCauseEffect(begin(work), {
      onSuccess: (value) => passOn(Effect.succeed(value)),
      onFailure: (cause) => passOn(Effect.failCause(cause))
    })

  return {
    isTaken: () => isTaken,
    take: (work) =>
      shielded(() => {
        if (!isTaken) {
          isTaken = true
          return hold(work)
        }
        const turn = Effect.unsafeMakeLatch()
        waiting.push(turn)
        return Effect.flatMap(turn.await, () => hold(work))
      })
  }
}
