import { StoreError, type TasksError } from "@noeta/protocol/errors"
import type { Envelope } from "@noeta/protocol/event"
import type { Receipt, Rest, RestRequest } from "@noeta/protocol/requests"
import type { TaskRow } from "@noeta/protocol/task-row"
import type { TasksApi } from "@noeta/protocol/tasks"
import { isRest, readTail } from "@noeta/protocol/turn"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { EventLog, type EventLogApi, type Notice } from "../event-log.ts"
import { makeAudience } from "./audience.ts"

/** What one waiting call has heard of its task. */
interface Waiter {
  readonly woken: Effect.Latch
  /** No event up to this one needs to be read from the store. */
  seen: number
  /** The latest commit of this process that brought the task to rest. */
  resting: ReadonlyArray<Envelope>
  fault: string | undefined
}

/** A step in the middle of a turn wakes nobody, unless another process took it. */
const hear = (waiter: Waiter, notice: Notice): void => {
  if (notice.type === "posted" || notice.type === "labelled") return
  if (notice.type === "live") {
    if (notice.update.type !== "fault") return
    waiter.fault = notice.update.message
  } else if (notice.type === "committed" && notice.events?.[0]) {
    if (notice.events[0].seq === waiter.seen + 1) waiter.seen = notice.lastSeq
    if (!notice.events.some(isRest)) return
    waiter.resting = notice.events
  }
  waiter.woken.unsafeOpen()
}

const isUnclaimedAtRest = ({ status }: TaskRow): boolean => status === "waiting" || status === "ended"

const mayHold = ({ status, waitingOn }: TaskRow): boolean =>
  status === "running" && waitingOn !== undefined && waitingOn !== "host"

const takesInput = ({ event }: Envelope): boolean => event.type === "InputTaken" || event.type === "TaskCreated"

/** A task that holds its claim for a background job has the same row as one that was just claimed to take a post. */
const holdsAfter = (log: EventLogApi, row: TaskRow, receipt: Receipt | undefined): Effect.Effect<boolean, TasksError> =>
  Effect.map(
    readTail((after, limit) => log.read(row.id, after, limit), row.lastSeq, takesInput),
    (tail) => {
      const taken = tail[0]?.event.type === "InputTaken" ? tail[0].event.through : 0
      return tail.at(-1)?.event.type === "Waiting" && taken >= (receipt?.inboxSeq ?? 0)
    }
  )

const wait = Effect.fnUntraced(function* (
  log: EventLogApi,
  waiter: Waiter,
  { taskId, receipt }: RestRequest
): Effect.fn.Return<Rest, TasksError> {
  let row = yield* log.get(taskId)
  // A task cannot rest over an unread item, so any rest from here on follows the post.
  const since = row.lastSeq
  const isNewRest = (envelope: Envelope): boolean => envelope.seq > since && isRest(envelope)
  while (!isUnclaimedAtRest(row)) {
    // Asked each time, since a host that takes a task's background work over writes no new `Waiting`.
    if (mayHold(row) && (yield* holdsAfter(log, row, receipt))) break
    waiter.seen = Math.max(waiter.seen, row.lastSeq)
    yield* waiter.woken.await
    waiter.woken.unsafeClose()
    const { resting, seen, fault } = waiter
    row = yield* log.get(taskId)
    if (resting.some(isNewRest)) return { row, events: resting.at(-1)?.seq === row.lastSeq ? resting : [] }
    // The task may have rested and been woken again, which its row would not show.
    if (row.lastSeq > seen && (yield* log.read(taskId, seen, row.lastSeq - seen)).some(isRest)) break
    if (fault !== undefined) return yield* new StoreError({ reason: "unavailable", message: fault })
  }
  return { row, events: [] }
})

/** One listener on the log serves every waiting call. */
export const makeRest: Effect.Effect<TasksApi["rest"], never, EventLog | Scope.Scope> = Effect.gen(function* () {
  const log = yield* EventLog
  const waiters = makeAudience("taskId")
  yield* log.listen(waiters.tell)

  return (request) =>
    Effect.uninterruptibleMask((restore) => {
      const waiter: Waiter = { woken: Effect.unsafeMakeLatch(), seen: 0, resting: [], fault: undefined }
      // It listens before it reads the row, so that no commit falls between the two.
      const leave = waiters.add(request.taskId, (notice) => hear(waiter, notice))
      return Effect.flatMap(Effect.exit(restore(wait(log, waiter, request))), (exit) => (leave(), exit))
    })
})
