import { StoreError, type TasksError } from "@noeta/protocol/errors"
import type { Envelope } from "@noeta/protocol/event"
import { textOf } from "@noeta/protocol/message"
import type { Outcome as TurnOutcome } from "@noeta/protocol/outcome"
import type { Receipt, Rest } from "@noeta/protocol/requests"
import { maxListed, type TaskRow } from "@noeta/protocol/task-row"
import { Tasks, type TasksApi } from "@noeta/protocol/tasks"
import { readTail } from "@noeta/protocol/turn"
import type { PendingRequest, WaitingOn } from "@noeta/protocol/wait"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { asStored, type Contract } from "../contract.ts"

type Result<Answer> =
  | { readonly status: "done"; readonly answer: Answer; readonly error?: undefined; readonly waitingOn?: undefined }
  | {
      readonly status: "failed" | "cancelled"
      readonly error: NonNullable<TurnOutcome["error"]>
      readonly answer?: undefined
      readonly waitingOn?: undefined
    }
  | {
      readonly status: "waiting"
      readonly waitingOn: WaitingOn
      readonly answer?: undefined
      readonly error?: undefined
    }

/** Where a task stands once it can do no more without its caller. */
export type Outcome<Answer = unknown> = Result<Answer> & {
  readonly taskId: string
  /** The task takes no more input. Otherwise a finished turn can be followed by another. */
  readonly ended: boolean
  /** The approvals and questions that wait, in the task and in its sub-agents. */
  readonly pending: ReadonlyArray<PendingRequest>
  readonly lastSeq: number
}

/** Children end, and timers fire, by themselves. */
const needsCaller = (on: WaitingOn | undefined): boolean => on !== undefined && on !== "children" && on !== "timer"

const waitOf = ({ status, waitingOn }: TaskRow): WaitingOn | undefined => (status === "ready" ? undefined : waitingOn)

export const cursorAt = (rows: ReadonlyArray<TaskRow>): Record<string, number> =>
  Object.fromEntries(rows.map(({ id, lastSeq }) => [id, lastSeq]))

const worthALook = (taskId: string, { event, taskId: own }: Envelope): boolean =>
  event.type === "Waiting" ? needsCaller(event.on) : event.type === "TaskEnded" && own === taskId

/** The task may be busy when a sub-agent stops, so its caller looks again once the task waits. */
const awaitNews = (tasks: TasksApi, taskId: string, tree: ReadonlyArray<TaskRow>): Effect.Effect<void, TasksError> =>
  Stream.runForEachWhile(
    tasks.watch({ taskId, tree: true, after: cursorAt(tree), only: ["Waiting", "TaskEnded"] }),
    (update) =>
      update.type === "fault"
        ? new StoreError({ reason: "unavailable", message: update.message })
        : Effect.succeed(update.type !== "event" || !worthALook(taskId, update.envelope))
  )

interface Standstill {
  readonly rest: Rest
  /** The sub-agents that keep the task from going on. */
  readonly blocked: ReadonlyArray<TaskRow>
}

/** From one rest of the task to the first at which it, or one of its sub-agents, needs its caller. */
function* awaitCaller(tasks: TasksApi, first: Rest): Effect.fn.Return<Standstill, TasksError> {
  const taskId = first.row.id
  for (let rest = first; ; rest = yield* tasks.rest({ taskId })) {
    const { row } = rest
    if (row.status === "ended" || waitOf(row) === "input") return { rest, blocked: [] }
    const tree = yield* tasks.list({ rootId: row.rootId, limit: maxListed })
    const now = tree.find(({ id }) => id === taskId) ?? row
    if (now.status === "ended" || waitOf(now) === undefined) continue
    const blocked = tree.filter((other) => other.parentId && other !== now && needsCaller(waitOf(other))).reverse()
    if (blocked.length > 0 || needsCaller(now.waitingOn)) return { rest: { row: now, events: [] }, blocked }
    yield* awaitNews(tasks, taskId, tree)
  }
}

export const resultOf = (
  { status, answer, error }: TurnOutcome,
  lastReply: string
): Exclude<Result<unknown>, { status: "waiting" }> =>
  status === "done"
    ? { status, answer: answer === undefined ? lastReply : answer }
    : { status, error: error ?? { code: status, message: `the turn was ${status}` } }

const opensOrAnswers = ({ event }: Envelope): boolean => event.type === "Prompted" || event.type === "ModelReplied"

function* lastResult(
  tasks: TasksApi,
  { row, events }: Rest
): Effect.fn.Return<Result<unknown> | undefined, TasksError> {
  const start = events.findLastIndex(opensOrAnswers)
  const tail =
    start >= 0
      ? events.slice(start)
      : yield* readTail((after, limit) => tasks.read({ taskId: row.id, after, limit }), row.lastSeq, opensOrAnswers)
  const first = tail[0]?.event
  const end = tail
    .map(({ event }) => event)
    .findLast((event) => event.type === "TurnEnded" || event.type === "TaskEnded")
  // A copy, since the caller may change its answer, and a live event belongs to the log.
  return end && resultOf(asStored(end.outcome), first?.type === "ModelReplied" ? textOf(first.content) : "")
}

/** Waits until the task, or one of its sub-agents, needs its caller. `posted` is what it must have acted on by then. */
export const settle: (
  taskId: string,
  posted?: Receipt & { readonly taskId?: string }
) => Effect.Effect<Outcome, TasksError, Tasks> = Effect.fnUntraced(function* (taskId, posted) {
  const tasks = yield* Tasks
  const isToSubAgent = posted?.taskId !== undefined && posted.taskId !== taskId
  if (isToSubAgent) yield* tasks.rest({ taskId: posted.taskId, receipt: posted })
  const first = yield* tasks.rest({ taskId, receipt: isToSubAgent ? undefined : posted })
  const { rest, blocked } = yield* awaitCaller(tasks, first)
  const { row } = rest
  const ended = row.status === "ended"
  const waitingOn = [row, ...blocked].map(waitOf).find(needsCaller) ?? "input"
  const result = ended || waitingOn === "input" ? yield* lastResult(tasks, rest) : undefined
  const pending = [row, ...blocked].flatMap((each) => each.pending)
  return { taskId, ...(result ?? { status: "waiting", waitingOn }), ended, pending, lastSeq: row.lastSeq }
})

/** Takes the answer through its schema, which may transform it. */
export const withDecodedAnswer = (contract: Contract | undefined, outcome: Outcome): Effect.Effect<Outcome<any>> => {
  if (!contract || outcome.status !== "done") return Effect.succeed(outcome)
  const { answer: given, ...rest } = outcome
  return Effect.match(contract.decode(given), {
    onSuccess: (answer) => ({ ...rest, answer }),
    onFailure: (message) => ({ ...rest, status: "failed", error: { code: "invalid_answer", message } })
  })
}
