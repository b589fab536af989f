import type { TasksError } from "@noeta/protocol/errors"
import type { Receipt, WatchRequest } from "@noeta/protocol/requests"
import { maxListed, type TaskRow } from "@noeta/protocol/task-row"
import { Tasks } from "@noeta/protocol/tasks"
import type { Update } from "@noeta/protocol/update"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { GoalRequest, StartRequest } from "./goal.ts"
import { cursorAt, type Outcome } from "./outcome.ts"
import type { Refusal } from "./terms.ts"
import { type Call, createTask, outcomeOf, postGoal } from "./turns.ts"

/** An event, a delta, or last of all the outcome. */
export type TurnUpdate<Answer = unknown> =
  | Exclude<Update, { type: "fault" }>
  | { readonly type: "outcome"; readonly outcome: Outcome<Answer> }

type TurnStream = Stream.Stream<TurnUpdate, TasksError | Refusal, Tasks>

export interface WatchOptions extends Pick<WatchRequest, "tree" | "deltas" | "only"> {
  /** The last `seq` seen, or that of each task in the tree. By default it starts with the first event. */
  readonly after?: number | WatchRequest["after"]
}

/** Past events, then live ones, until the task ends. */
export const watch = (
  taskId: string,
  { after, tree, deltas, only }: WatchOptions = {}
): Stream.Stream<Update, TasksError, Tasks> =>
  Stream.flatMap(Tasks, (tasks) =>
    tasks.watch({ taskId, tree, deltas, only, after: typeof after === "number" ? { [taskId]: after } : after })
  )

/** Deltas are never stored, so the goal is posted only once the watch has shown that it is live, by repeating an old event. */
const follow = ({ id, rootId, lastSeq }: TaskRow, post: Call<Receipt, Refusal>, skipThrough: number): TurnStream =>
  Stream.unwrap(
    Effect.gen(function* () {
      const tree = yield* (yield* Tasks).list({ rootId, limit: maxListed })
      const isLive = yield* Effect.makeLatch()
      let seen = 0
      let last: Extract<TurnUpdate, { type: "outcome" }> | undefined

      const ending = Effect.flatMap(isLive.whenOpen(post), (receipt) => outcomeOf(id, receipt)).pipe(
        Effect.map((outcome) => ({ type: "outcome", outcome }) as const)
      )
      const updates = watch(id, { tree: true, deltas: true, after: { ...cursorAt(tree), [id]: lastSeq - 1 } })
      // The outcome may be known before the watch has caught up with it, so it waits for its last event.
      const inOrder = (update: Update | TurnUpdate): ReadonlyArray<TurnUpdate> => {
        isLive.unsafeOpen()
        if (update.type === "outcome") last = update
        const isOwn = update.type === "event" && update.envelope.taskId === id
        if (isOwn) seen = update.envelope.seq
        const shown =
          update.type === "delta" || (update.type === "event" && (!isOwn || seen > skipThrough)) ? [update] : []
        return last && seen >= last.outcome.lastSeq ? [...shown, last] : shown
      }
      return Stream.merge(updates, Stream.fromEffect(ending)).pipe(
        Stream.mapConcat(inOrder),
        Stream.takeUntil(({ type }) => type === "outcome")
      )
    })
  )

/** `start`, as a stream of what the task and its sub-agents do. */
export const streamStart = (request: StartRequest): TurnStream =>
  Stream.flatMap(Effect.all([Tasks, createTask(request, { holdsGoalBack: true })]), ([tasks, { row, input }]) => {
    // An earlier request with this key has given the task its goal.
    if (row.status !== "waiting" || row.lastSeq > 1) return follow(row, Effect.succeed({ inboxSeq: 0 }), 0)
    return Stream.tapError(follow(row, tasks.send({ taskId: row.id, input, key: request.key }), 0), ({ _tag }) =>
      // A goal that is refused leaves no task behind.
      _tag === "InvalidRequest" ? Effect.ignore(tasks.delete(row.id)) : Effect.void
    )
  })

/** `sendGoal`, as a stream of what the task and its sub-agents do. */
export const streamGoal = (taskId: string, request: GoalRequest): TurnStream =>
  Stream.flatMap(
    Effect.flatMap(Tasks, (tasks) => tasks.get(taskId)),
    (row) => follow(row, postGoal(taskId, request), row.lastSeq)
  )
