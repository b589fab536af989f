import type { TasksError } from "@noeta/protocol/errors"
import type { TaskEvent } from "@noeta/protocol/event"
import type { Cursor, Receipt } from "@noeta/protocol/requests"
import { Tasks } from "@noeta/protocol/tasks"
import type { Update } from "@noeta/protocol/update"
import { requestIdOf } from "@noeta/protocol/wait"
import * as Chunk from "effect/Chunk"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { type Ask, settle } from "./ask.ts"
import { makeRestTracker } from "./rest.ts"
import { stallIn } from "./stall.ts"

export interface Listener {
  readonly after: Cursor
  readonly deltas: boolean
  /** `rests` is true of the event with which the root comes to rest. */
  readonly onUpdate: (update: Update, rests: boolean) => Effect.Effect<void, TasksError, Tasks>
  readonly ask: Ask
}

export interface Attached {
  /** Returns once the root has acted on this input and come to rest, and the listener has heard all of that. */
  readonly untilRest: (receipt: Receipt) => Effect.Effect<void, TasksError>
  /** Fails once the tree can no longer be followed. */
  readonly broken: Effect.Effect<never, TasksError>
  /** Asks about whatever waits for a person and is not being asked, such as what an earlier run left. */
  readonly askPending: Effect.Effect<void, TasksError, Tasks>
}

/** Waits for no timer, only until the process has read what has already arrived. */
const afterPendingInput = Effect.async<void>((resume) => void setImmediate(() => resume(Effect.void)))

/** Follows a task's tree for one client until the scope closes, and asks that client whatever waits for a person. */
export const attach: (rootId: string, listener: Listener) => Effect.Effect<Attached, never, Tasks | Scope.Scope> =
  Effect.fnUntraced(function* (rootId, { after, deltas, onUpdate, ask }) {
    const tasks = yield* Tasks
    const broken = yield* Deferred.make<never, TasksError>()
    const breaking = (work: Effect.Effect<void, TasksError, Tasks>): Effect.Effect<unknown, never, Tasks> =>
      Effect.catchAllCause(work, (cause) => Deferred.failCause(broken, cause))
    const asking = yield* FiberMap.make<string>()
    const track = makeRestTracker()
    let restedThrough = -1
    let changed = Effect.unsafeMakeLatch()
    /** The requests being asked about, by id, with the id of their call. */
    const open = new Map<string, string>()

    /** With `only`, a request whose call the listener has not heard of yet is left for later. */
    const askPending = Effect.fnUntraced(function* (only?: string) {
      for (const request of yield* tasks.pending(rootId)) {
        const { requestId, callId } = request
        if (open.has(requestId) || (only && only !== requestId)) continue
        open.set(requestId, callId)
        yield* FiberMap.run(asking, requestId, breaking(settle(request, ask)))
      }
    })

    const withdraw = (event: TaskEvent): Effect.Effect<void> => {
      const isOver = ([requestId, callId]: readonly [string, string]): boolean =>
        event.type === "InputTaken"
          ? event.items.some((item) => item.type === "answer" && item.requestId === requestId)
          : event.type === "ToolFinished" && event.callId === callId
      return Effect.forEach(
        [...open].filter(isOver),
        ([requestId]) => (open.delete(requestId), FiberMap.remove(asking, requestId)),
        { discard: true }
      )
    }

    const hear = Effect.fnUntraced(function* (update: Update) {
      const stall = stallIn(update)
      if (stall) return yield* stall
      if (update.type !== "event") return yield* onUpdate(update, false)
      const { taskId, seq, event } = update.envelope
      if (open.size > 0) yield* withdraw(event)
      const through = taskId === rootId ? track(event) : undefined
      yield* onUpdate(update, through !== undefined)
      if (through !== undefined) {
        restedThrough = through
        changed.unsafeOpen()
        changed = Effect.unsafeMakeLatch()
      }
      if (event.type === "ToolParked") yield* askPending(requestIdOf(event.callId, seq))
    })

    const hearAll = Effect.fnUntraced(function* (updates: Chunk.Chunk<Update>) {
      for (const update of updates) yield* hear(update)
      // A watcher that keeps pace with a burst pays for a message to each delta. One that stands back gets them joined.
      if (Chunk.some(updates, ({ type }) => type === "delta")) yield* afterPendingInput
    })

    yield* tasks
      .watch({ taskId: rootId, tree: true, after, deltas })
      .pipe(Stream.runForEachChunk(hearAll), breaking, Effect.interruptible, Effect.forkScoped)

    const untilRest = (receipt: Receipt): Effect.Effect<void> =>
      Effect.suspend(() =>
        restedThrough >= receipt.inboxSeq ? Effect.void : Effect.zipRight(changed.await, untilRest(receipt))
      )
    return {
      untilRest: (receipt) => Effect.raceFirst(untilRest(receipt), broken),
      broken,
      askPending: askPending()
    }
  })
