import type { StoreError } from "@noeta/protocol/errors"
import type { InboxItem } from "@noeta/protocol/inbox"
import * as Effect from "effect/Effect"
import * as Eager from "./eager.ts"
import type { EventLogApi } from "./event-log.ts"
import type { Run } from "./run.ts"
import { nextDue } from "./summary.ts"

/** An actor's end of its inbox. The store is read only after a ring, so a quiet step costs no query. */
export interface Mailbox {
  /** Something may have been posted. */
  readonly ring: () => void
  /** It has been rung since the last `take`, or a timer is due. */
  readonly mayHaveNews: () => boolean
  /** Moves new items and due timers into the log, and says whether there were any. */
  readonly take: () => Effect.Effect<boolean, StoreError>
  /** Waits for a ring or the next timer. */
  readonly wait: () => Effect.Effect<void>
  /** Whether the inbox holds a cancel, of this scope if one is given, that has not been taken. */
  readonly hasCancel: (scope?: "task") => Effect.Effect<boolean, StoreError>
}

export const makeMailbox = ({ services: { log, now }, journal }: Run): Mailbox => {
  let unread = true
  let rung: Effect.Latch | undefined
  const read = (): ReturnType<EventLogApi["inbox"]> => log.inbox(journal.state.id, journal.state.inboxThrough)

  const record = (posted: Effect.Effect.Success<ReturnType<typeof read>>): boolean => {
    const { timers, inboxThrough } = journal.state
    const items: Array<InboxItem> = posted.map(({ item }) => item)
    for (const [id, at] of Object.entries(timers)) if (at <= now()) items.push({ type: "timer", id })
    if (items.length > 0) journal.append({ type: "InputTaken", items, through: posted.at(-1)?.seq ?? inboxThrough })
    return items.length > 0
  }

  return {
    ring: () => {
      unread = true
      rung?.unsafeOpen()
    },
    mayHaveNews: () => {
      const due = nextDue(journal.state)
      return unread || (due !== undefined && due <= now())
    },
    take: () => {
      const posted = unread ? read() : Effect.succeed([])
      unread = false
      return Eager.map(posted, record)
    },
    wait: () => {
      const due = nextDue(journal.state)
      rung = Effect.unsafeMakeLatch(unread)
      return due === undefined ? rung.await : Effect.timeoutOption(rung.await, Math.max(0, due - now()))
    },
    hasCancel: (scope) =>
      Eager.map(read(), (posted) =>
        posted.some(
          ({ seq, item }) =>
            item.type === "cancel" && (scope ?? item.scope) === item.scope && seq > journal.state.inboxThrough
        )
      )
  }
}
