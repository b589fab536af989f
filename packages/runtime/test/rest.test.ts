import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { TaskNotFound } from "@noeta/protocol/errors"
import { makeRest } from "../src/client/rest.ts"
import { EventLog } from "../src/event-log.ts"

const step = { type: "ModelCalled" }
const waiting = { type: "Waiting", on: "input" }
const taken = (through) => ({ type: "InputTaken", through, items: [] })

/** One task's log, whose notices come exactly when a test says. */
const stage = Effect.fnUntraced(function* (status, ...first) {
  const events = []
  const queries = []
  let announce
  const append = (next, ...added) => {
    status = next
    for (const event of added) events.push({ taskId: "t", seq: events.length + 1, event })
    return { type: "committed", taskId: "t", lastSeq: events.length, events: events.slice(-added.length) }
  }
  append(status, { type: "TaskCreated" }, ...first)
  const log = {
    listen: (listener) => Effect.sync(() => (announce = listener)),
    get: (taskId) => {
      queries.push("get")
      const row = { id: taskId, status, lastSeq: events.length, waitingOn: events.at(-1).event.on }
      return status === "deleted" ? new TaskNotFound({ taskId }) : Effect.succeed(row)
    },
    read: (_, after, limit) => (queries.push("read"), Effect.succeed(events.slice(after, after + limit)))
  }
  const rest = yield* Effect.provideService(makeRest, EventLog, log)
  // Nothing here is asynchronous, so a fiber that is given a few turns has done all that it can.
  const settled = Effect.repeatN(Effect.yieldNow(), 5)
  return {
    queries,
    append,
    tell: (notice) =>
      Effect.zipRight(
        Effect.sync(() => announce(notice)),
        settled
      ),
    wait: (receipt) => Effect.zipLeft(Effect.fork(rest({ taskId: "t", receipt })), settled)
  }
})

describe("waiting for a task's rest", () => {
  it.scoped("asks the store nothing at a step of this process, and gives the last commit's events", () =>
    Effect.gen(function* () {
      const { append, tell, wait, queries } = yield* stage("ready")
      const call = yield* wait()
      for (let n = 0; n < 3; n++) yield* tell(append("running", step))
      const last = append("waiting", step, waiting)
      yield* tell(last)
      expect(yield* Fiber.join(call)).toMatchObject({ row: { status: "waiting" }, events: last.events })
      expect(queries).toEqual(["get", "get"])
    })
  )

  it.scoped("finds a rest in another process, even one that is over", () =>
    Effect.gen(function* () {
      for (const noticeOf of [() => ({ type: "resync" }), ({ events: _, ...notice }) => notice]) {
        const { append, tell, wait } = yield* stage("ready")
        const call = yield* wait()
        yield* tell(noticeOf(append("running", step)))
        expect(call.unsafePoll()).toBeNull()
        yield* tell(noticeOf(append("running", waiting, taken(2))))
        expect(yield* Fiber.join(call)).toMatchObject({ row: { lastSeq: 4 }, events: [] })
      }
    })
  )

  it.scoped("tells a task that holds its claim after a post from one that has yet to take it", () =>
    Effect.gen(function* () {
      const { append, tell, wait } = yield* stage("running", taken(1), ...Array(20).fill(step))
      const old = append("running", waiting)
      expect((yield* Fiber.join(yield* wait({ inboxSeq: 1 }))).row.lastSeq).toBe(23)
      const call = yield* wait({ inboxSeq: 2 })
      yield* tell(old)
      expect(call.unsafePoll()).toBeNull()
      yield* tell(append("running", taken(2), waiting))
      expect((yield* Fiber.join(call)).row.lastSeq).toBe(25)
    })
  )

  it.scoped("fails on a fault, and when any process deletes the task", () =>
    Effect.gen(function* () {
      const fault = { type: "live", taskId: "t", update: { type: "fault", message: "the disk is full" } }
      for (const [status, notice, error] of [
        ["ready", fault, { _tag: "StoreError", message: "the disk is full" }],
        ["deleted", { type: "deleted", taskId: "t" }, { _tag: "TaskNotFound" }],
        ["deleted", { type: "resync" }, { _tag: "TaskNotFound" }]
      ]) {
        const { append, tell, wait } = yield* stage("ready")
        const call = yield* wait()
        append(status)
        yield* tell(notice)
        expect(yield* Effect.flip(Fiber.join(call))).toMatchObject(error)
      }
    })
  )
})
