import * as Effect from "effect/Effect"
import type { TasksError } from "./errors.ts"
import type { Envelope } from "./event.ts"
import type { Receipt } from "./requests.ts"
import type { TaskRow } from "./task-row.ts"
import { Tasks } from "./tasks.ts"

/** `Tasks.rest`, for whoever needs only the row. */
export const awaitRest = (taskId: string, receipt?: Receipt): Effect.Effect<TaskRow, TasksError, Tasks> =>
  Effect.flatMap(Tasks, (tasks) => Effect.map(tasks.rest({ taskId, receipt }), ({ row }) => row))

export const isRest = ({ event }: Envelope): boolean => event.type === "Waiting" || event.type === "TaskEnded"

/** A log up to `lastSeq`, from its last event that `isStart`. It is read from the end, so a long log costs no more. */
export const readTail: (
  read: (after: number, limit: number) => Effect.Effect<ReadonlyArray<Envelope>, TasksError>,
  lastSeq: number,
  isStart: (envelope: Envelope) => boolean
) => Effect.Effect<ReadonlyArray<Envelope>, TasksError> = Effect.fnUntraced(function* (read, lastSeq, isStart) {
  for (let size = 8; ; size *= 4) {
    const after = Math.max(0, lastSeq - size)
    const events = yield* read(after, lastSeq - after)
    const start = events.findLastIndex(isStart)
    if (start >= 0 || after === 0) return events.slice(Math.max(start, 0))
  }
})
