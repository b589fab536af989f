import type { StoreError, TaskNotFound } from "@noeta/protocol/errors"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as Eager from "./eager.ts"
import type { Tenancy } from "./journal.ts"
import type { Mailbox } from "./mailbox.ts"

/**
 * Runs the loop on a fiber of its own, which a halt or a cancel interrupts in the middle of a step. After a cancel the
 * loop starts over, takes it, and stops the turn.
 */
export const keepGoing = Eager.fn(function* (
  { halt, crew }: Tenancy,
  mailbox: Mailbox,
  onMailbox: (listener: () => void) => void,
  work: Effect.Effect<void, StoreError | TaskNotFound>
) {
  let worker: Fiber.RuntimeFiber<void, StoreError | TaskNotFound> | undefined
  let disturbed = false
  let unreadable: StoreError | undefined
  const disturb = (): void => {
    disturbed = true
    worker?.unsafeInterruptAsFork(FiberId.none)
  }

  /** Posts that came since the inbox was last searched for a cancel. One search covers them all. */
  let unsearched = 0
  const search: Effect.Effect<void> = Effect.suspend(() => {
    const covered = unsearched
    return Effect.matchEffect(mailbox.hasCancel(), {
      onFailure: (error) => {
        unreadable = error
        return Effect.sync(disturb)
      },
      onSuccess: (found) => {
        if (found) disturb()
        unsearched -= covered
        return unsearched > 0 ? search : Effect.void
      }
    })
  })
  halt.onRaise(disturb)
  onMailbox(() => {
    mailbox.ring()
    if (unsearched++ === 0) crew.fork(search)
  })

  while (true) {
    const fault = halt.cause() ?? unreadable
    if (fault) return yield* fault
    disturbed = false
    worker = crew.fork(work)
    const exit = yield* worker?.await ?? Effect.interrupt
    if (exit._tag === "Success" || !disturbed) return yield* exit
    mailbox.ring()
  }
})
