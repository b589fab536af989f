import { Conflict, TaskNotFound } from "@noeta/protocol/errors"
import { TaskEvent } from "@noeta/protocol/event"
import { InboxItem } from "@noeta/protocol/inbox"
import { ContentStore } from "@noeta/runtime/content-store"
import { EventLog, type EventLogApi, type Snapshot } from "@noeta/runtime/event-log"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { Agenda, makeAgenda } from "./agenda.ts"
import { type Claims, defaultLeaseMillis, makeClaims } from "./claims.ts"
import { makeCommit } from "./commit.ts"
import { attachContents, makeContentStore } from "./contents.ts"
import { insertTask } from "./create.ts"
import type { Database } from "./database.ts"
import { makeDelete } from "./delete.ts"
import { deliver } from "./inbox.ts"
import { listQuery } from "./list.ts"
import { bodiesDecoder, fold, type StoredBody, type StoredTask, taskRowOf } from "./rows.ts"

export type Store = EventLog | ContentStore | Agenda

const decodeEvents = bodiesDecoder(TaskEvent, "event")
const decodeItems = bodiesDecoder(InboxItem, "inbox item")

const selectTask = "SELECT * FROM noeta_tasks WHERE id = ?"
const ofTask = "task = (SELECT num FROM noeta_tasks WHERE id = ?)"
const selectItems = `SELECT seq, version, body FROM noeta_inbox WHERE ${ofTask} AND seq > ? ORDER BY seq`
const selectEvents = `SELECT seq, at, version, body FROM noeta_events WHERE ${ofTask} AND seq > ? ORDER BY seq LIMIT ?`
const selectSnapshot = `SELECT seq, version, body FROM noeta_snapshots WHERE ${ofTask}`

/** Callers pass `Infinity` for "no bound", and SQL wants an integer. */
const whole = (value: number): number => Math.max(0, Math.min(Math.floor(value), Number.MAX_SAFE_INTEGER))

const makeEventLog = (database: Database, claims: Claims, clock: () => number): EventLogApi => {
  const { dialect, read, write } = database
  return {
    create: (task, contents) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const inserted = yield* insertTask(transaction, dialect, task, clock())
          if (inserted && contents.length > 0) yield* attachContents(transaction.run, inserted.num, contents)
          const stored = inserted ?? (yield* transaction.run<StoredTask>(selectTask, [task.id]))[0]
          if (!stored) return yield* new TaskNotFound({ taskId: task.id })
          return { row: taskRowOf(stored), created: inserted !== undefined }
        })
      ),

    post: (post, contents) =>
      write(
        Effect.fnUntraced(function* (transaction) {
          const { taskId } = post
          const receipt = yield* deliver(transaction, dialect, post, clock())
          if (receipt === "gone") return yield* new TaskNotFound({ taskId })
          if (receipt === "ended") {
            return yield* new Conflict({ reason: "ended", taskId, message: `task ${taskId} has ended` })
          }
          if (!receipt.repeated) yield* attachContents(transaction.run, receipt.num, contents)
          return { inboxSeq: receipt.inboxSeq, repeated: receipt.repeated }
        })
      ),

    inbox: (taskId, after) =>
      Effect.flatMap(read<StoredBody>(selectItems, [taskId, whole(after)]), (rows) =>
        decodeItems(taskId, rows, ({ seq }, item) => ({ seq, item }))
      ),

    claim: claims.claim,
    commit: makeCommit(database, claims, clock),

    get: (taskId) =>
      Effect.flatMap(read<StoredTask>(selectTask, [taskId]), ([task]) =>
        task ? Effect.succeed(taskRowOf(task)) : new TaskNotFound({ taskId })
      ),

    list: (filter) => Effect.map(read<StoredTask>(...listQuery(filter, dialect)), (tasks) => tasks.map(taskRowOf)),

    totals: (rootId) =>
      Effect.map(
        read<{ costUsd: number; steps: number; toolCalls: number; tasks: number }>(
          `SELECT COALESCE(SUM(cost_usd), 0) AS "costUsd", COALESCE(SUM(steps), 0) AS steps,
            COALESCE(SUM(tool_calls), 0) AS "toolCalls", COUNT(*) AS tasks FROM noeta_tasks WHERE root_id = ?`,
          [rootId]
        ),
        ([totals]) => totals!
      ),

    read: (taskId, after, limit) =>
      Effect.flatMap(read<StoredBody & { at: number }>(selectEvents, [taskId, whole(after), whole(limit)]), (rows) =>
        decodeEvents(taskId, rows, ({ seq, at }, event) => ({ taskId, seq, at, event }))
      ),

    snapshot: (taskId) => Effect.map(read<Snapshot>(selectSnapshot, [taskId]), ([row]) => Option.fromNullable(row)),

    label: ({ taskId, title, archived }) =>
      write(({ run, news }) =>
        Effect.flatMap(
          run<Pick<StoredTask, "root_id">>(
            `UPDATE noeta_tasks SET title = COALESCE(?, title), folded_title = COALESCE(?, folded_title),
              archived = COALESCE(?, archived) WHERE id = ? RETURNING root_id`,
            [title ?? null, title === undefined ? null : fold(title), archived === undefined ? null : +archived, taskId]
          ),
          ([task]) =>
            task
              ? Effect.sync(() => void news.push({ type: "labelled", taskId, rootId: task.root_id }))
              : new TaskNotFound({ taskId })
        )
      ),

    delete: makeDelete(database, claims),

    listen: (listener) =>
      database.listen((news) => {
        if (news.type !== "wake") listener(news)
      }),
    broadcast: database.broadcast
  }
}

/** The store's services, written once for every `Database`. */
export const makeSqlStore: (
  database: Database,
  leaseMillis?: number
) => Effect.Effect<Context.Context<Store>, never, Scope.Scope> = Effect.fnUntraced(function* (
  database,
  leaseMillis = defaultLeaseMillis
) {
  const clock = yield* Effect.clock
  const now = (): number => clock.unsafeCurrentTimeMillis()
  const claims = yield* makeClaims(database, leaseMillis, now)
  return Context.make(EventLog, makeEventLog(database, claims, now)).pipe(
    Context.add(ContentStore, makeContentStore(database)),
    Context.add(Agenda, makeAgenda(database, claims))
  )
})
