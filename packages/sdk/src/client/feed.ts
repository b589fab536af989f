import type { TasksError } from "@noeta/protocol/errors"
import type { Envelope } from "@noeta/protocol/event"
import { maxListed, type TaskRow } from "@noeta/protocol/task-row"
import { Tasks } from "@noeta/protocol/tasks"
import * as Effect from "effect/Effect"
import { cursorAt } from "./outcome.ts"
import type { Call } from "./turns.ts"

const pollInterval = "250 millis"

/** Notes where every task stands. The result then publishes each later event of any task, until it is interrupted. */
export const pollingFeed: (publish: (envelope: Envelope) => void) => Call<Effect.Effect<never>> = Effect.fnUntraced(
  function* (publish) {
    const tasks = yield* Tasks
    // A running task's row does not move to the front with each commit.
    const rowsSince = Effect.fnUntraced(function* (time: number): Effect.fn.Return<Array<TaskRow>, TasksError> {
      const rows = [...(yield* tasks.list({ status: "running", limit: maxListed }))]
      for (let before: TaskRow | undefined; ;) {
        const page = yield* tasks.list({ before: before && { id: before.id, updatedAt: before.updatedAt } })
        rows.push(...page)
        before = page.at(-1)
        if (!before || before.updatedAt < time) return rows
      }
    })
    const newest = (rows: ReadonlyArray<TaskRow>): number => rows.reduce((at, row) => Math.max(at, row.updatedAt), 0)

    const known = yield* rowsSince(Infinity)
    const [seen, begunAt] = [new Map(Object.entries(cursorAt(known))), newest(known)]
    let polledTo = begunAt

    const catchUp = Effect.fnUntraced(
      function* ({ id, lastSeq, updatedAt }: TaskRow) {
        const after = seen.get(id)
        if (after === undefined ? updatedAt <= begunAt : lastSeq <= after) return
        for (const envelope of yield* tasks.read({ taskId: id, after })) {
          if (after !== undefined || envelope.at > begunAt) publish(envelope)
          seen.set(id, envelope.seq)
        }
      },
      Effect.catchTag("TaskNotFound", () => Effect.void)
    )

    const poll = Effect.fnUntraced(function* () {
      const rows = yield* rowsSince(polledTo)
      for (const row of rows.reverse()) yield* catchUp(row)
      polledTo = newest(rows)
    })
    return Effect.forever(Effect.delay(Effect.ignore(Effect.suspend(poll)), pollInterval))
  }
)
