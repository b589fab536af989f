import { type Commit, type EventLogApi, Fenced, Unread } from "@noeta/runtime/event-log"
import { shielded } from "@noeta/runtime/shielded"
import * as Effect from "effect/Effect"
import { backoffMillis, type Claims, type Lease } from "./claims.ts"
import { attachContents } from "./contents.ts"
import { insertTask } from "./create.ts"
import type { Database, Transaction } from "./database.ts"
import { insertEvents } from "./events.ts"
import { deliver } from "./inbox.ts"
import { fold, type StoredTask } from "./rows.ts"

/** Every list's index holds `updated_at`, so a task that keeps running moves it only this often. */
const relistMillis = 1000

const movesInLists = (lease: Lease, { settle, summary, title }: Commit, now: number): boolean =>
  settle !== undefined ||
  now - lease.updatedAt >= relistMillis ||
  summary.pending.length > 0 !== lease.hasPending ||
  (title !== undefined && !lease.hasTitle)

// The repeat of a commit that has landed is fenced, and the task's next claim goes on from the log.
const repeatable = { repeatable: true }

export const makeCommit = (
  { dialect, write }: Database,
  claims: Claims,
  clock: () => number
): EventLogApi["commit"] => {
  // It sets no indexed column, so a step in the middle of a turn rewrites no index of the row.
  const advance = `UPDATE noeta_tasks SET last_seq = ?, lease_until = ${claims.leaseEnd},
      waiting_on = ?, end_status = ?, due_at = ?, pending = ?, cost_usd = ?, steps = ?, tool_calls = ?
    WHERE id = ? AND epoch = ? AND owner = ? AND last_seq = ? RETURNING num, inbox_seq`

  const release = Effect.fnUntraced(function* (
    { run, news }: Transaction,
    { claim, stalls: earlier }: Lease,
    { settle, summary }: Commit,
    now: number
  ) {
    const { taskId, row } = claim
    const stalls = summary.waitingOn === "host" ? earlier + 1 : 0
    const dueAt = settle === "wait" ? summary.dueAt : undefined
    const at = dueAt === undefined ? null : Math.max(dueAt, stalls > 0 ? now + backoffMillis(stalls) : 0)
    yield* run(
      "UPDATE noeta_tasks SET status = ?, owner = NULL, lease_until = NULL, wake_at = ?, stalls = ? WHERE id = ?",
      [settle === "end" ? "ended" : "waiting", at, stalls, taskId]
    )
    news.push({ type: "wake", taskId, rootId: row.rootId, queue: row.queue, at })
  })

  const apply = Effect.fnUntraced(function* (
    transaction: Transaction,
    lease: Lease,
    commit: Commit,
    relist: boolean,
    now: number
  ) {
    const { run, news } = transaction
    const { taskId, epoch, row } = lease.claim
    const { afterSeq, events, inboxThrough, summary, title, posts, snapshot, settle } = commit
    const lastSeq = afterSeq + events.length
    if (dialect.lock && posts.length > 0) {
      // A parent and its child may post to each other at once, so all take their locks in one order.
      yield* run(`SELECT 1 FROM noeta_tasks WHERE id IN ${dialect.strings} ORDER BY num ${dialect.lock}`, [
        JSON.stringify([taskId, ...posts.map((post) => post.taskId)])
      ])
    }
    const [task] = yield* run<Pick<StoredTask, "num" | "inbox_seq">>(advance, [
      lastSeq,
      summary.waitingOn ?? null,
      summary.endStatus ?? null,
      summary.dueAt ?? null,
      summary.pending.length > 0 ? JSON.stringify(summary.pending) : null,
      summary.costUsd,
      summary.steps,
      summary.toolCalls,
      taskId,
      epoch,
      claims.owner,
      afterSeq
    ])
    if (!task) return yield* new Fenced({ taskId })
    if (settle && task.inbox_seq > inboxThrough) return yield* new Unread({ taskId })
    const { num } = task

    for (const spawn of commit.spawns) {
      yield* Effect.catchTag(insertTask(transaction, dialect, spawn, now), "TaskNotFound", Effect.die)
    }
    yield* insertEvents(run, dialect, num, events)
    news.push({ type: "committed", taskId, rootId: row.rootId, lastSeq, events })
    if (commit.contents.length > 0) yield* attachContents(run, num, commit.contents)
    if (inboxThrough > lease.inboxThrough) {
      yield* run("DELETE FROM noeta_inbox WHERE task = ? AND seq <= ?", [num, inboxThrough])
    }
    if (relist) {
      yield* run(
        `UPDATE noeta_tasks SET updated_at = ?, has_pending = ?,
          title = COALESCE(title, ?), folded_title = COALESCE(folded_title, ?) WHERE num = ?`,
        [now, summary.pending.length > 0 ? 1 : 0, title ?? null, title === undefined ? null : fold(title), num]
      )
    }
    if (settle === "end") yield* run("DELETE FROM noeta_snapshots WHERE task = ?", [num])
    else if (snapshot) {
      yield* run(
        `INSERT INTO noeta_snapshots (task, seq, version, body) VALUES (?, ?, ?, ?)
        ON CONFLICT (task) DO UPDATE SET seq = excluded.seq, version = excluded.version, body = excluded.body`,
        [num, snapshot.seq, snapshot.version, snapshot.body]
      )
    }
    if (settle === "wait" || settle === "end") yield* release(transaction, lease, commit, now)
    // Last, so that a task that posts to itself as it parks is woken.
    for (const post of posts) yield* deliver(transaction, dialect, post, now)
    return undefined
  })

  const commitNow: EventLogApi["commit"] = (claim, commit) => {
    const lease = claims.leaseOf(claim)
    if (!lease) return new Fenced({ taskId: claim.taskId })
    if (commit.events.some(({ seq }, index) => seq !== commit.afterSeq + index + 1)) {
      return Effect.dieMessage(`the events of task ${claim.taskId} do not follow on from ${commit.afterSeq}`)
    }
    const now = clock()
    const relist = movesInLists(lease, commit, now)
    const written = write((transaction) => apply(transaction, lease, commit, relist, now), repeatable)
    return Effect.flatMap(written, () => {
      lease.inboxThrough = commit.inboxThrough
      lease.hasPending = commit.summary.pending.length > 0
      lease.hasTitle ||= commit.title !== undefined
      if (relist) lease.updatedAt = now
      if (commit.settle === "wait" || commit.settle === "end") claims.forget(claim)
      return Effect.void
    })
  }
  return (claim, commit) => shielded(() => commitNow(claim, commit))
}
