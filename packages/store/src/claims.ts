import type { StoreError } from "@noeta/protocol/errors"
import type { Claim, EventLogApi } from "@noeta/runtime/event-log"
import { shielded } from "@noeta/runtime/shielded"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { randomUUID } from "node:crypto"
import type { Database } from "./database.ts"
import { type ProcessIdentity, ProcessTable } from "./process-identity.ts"
import { type StoredTask, taskRowOf } from "./rows.ts"
import { idle } from "./wall-clock.ts"

export const defaultLeaseMillis = 30_000
export const longestBackoffMillis = 30_000

/** The first hand-back is free, as when a worker stops. Then the wait doubles. */
export const backoffMillis = (stalls: number): number =>
  stalls <= 1 ? 0 : Math.min(25 * 2 ** stalls, longestBackoffMillis)

/** A claim that this store holds, and what it remembers of the row in order to write less. */
export interface Lease {
  readonly claim: Claim
  readonly onLost: () => void
  readonly since: number
  readonly stalls: number
  inboxThrough: number
  updatedAt: number
  hasPending: boolean
  hasTitle: boolean
}

/** The columns that `Claims.tenure` selects. */
export interface Tenure {
  readonly id: string
  readonly owner: string | null
  readonly lapsed: number | null
}

export interface Claims {
  /** This store, as the rows that it claims name it. */
  readonly owner: string
  /** A `LIKE` pattern for the owners on this host. */
  readonly neighbours: string
  /** SQL for the end of a lease that starts now. */
  readonly leaseEnd: string
  readonly tenure: string
  readonly claim: EventLogApi["claim"]
  readonly leaseOf: (claim: Claim) => Lease | undefined
  /** Stops renewing, and says whether the claim was still held. */
  readonly forget: (claim: Claim) => boolean
  /** For a running task: its lease has lapsed, or its process is provably dead. */
  readonly isAbandoned: (tenure: Tenure) => boolean
}

export const makeClaims = Effect.fnUntraced(function* (
  { dialect, write }: Database,
  leaseMillis: number,
  clock: () => number
): Effect.fn.Return<Claims, never, Scope.Scope> {
  const { ownIdentity, livenessOf } = yield* ProcessTable
  const identity = ownIdentity()
  const owner = JSON.stringify({ ...identity, store: randomUUID().slice(0, 8) })
  const leaseEnd = `${dialect.now} + ${Number(leaseMillis)}`
  const tenure = `id, owner, CASE WHEN lease_until < ${dialect.now} THEN 1 END AS lapsed`
  const held = new Map<string, Lease>()
  // None of these writes needs a flush of its own: whatever is done under a claim starts with a commit.
  const unflushed = { flush: false }

  const leaseOf = (claim: Claim): Lease | undefined => {
    const lease = held.get(claim.taskId)
    return lease?.claim.epoch === claim.epoch ? lease : undefined
  }
  const forget = (claim: Claim): boolean => leaseOf(claim) !== undefined && held.delete(claim.taskId)

  const isAbandoned = (task: Tenure): boolean => {
    if (held.has(task.id)) return false
    if (task.lapsed || task.owner === null) return true
    const liveness = livenessOf(JSON.parse(task.owner) as ProcessIdentity)
    // Two machines that share a database may share a host name too.
    return liveness === "dead" || (liveness === "rebooted" && dialect.oneMachine)
  }

  // A `wake_at` of -1 puts running tasks first in the dispatcher's indexes, where it looks for abandoned ones.
  const take = `UPDATE noeta_tasks SET status = 'running', epoch = epoch + 1, owner = ?, lease_until = ${leaseEnd},
      wake_at = -1, waiting_on = CASE WHEN waiting_on = 'host' THEN 'host' END
    WHERE id = ? AND (status = 'ready' OR (status = 'waiting' AND due_at <= ?) OR (status = 'running' AND epoch = ?))
    RETURNING *`

  const acquire = Effect.fnUntraced(function* (taskId: string, onLost: () => void) {
    const now = clock()
    const [task] = yield* write(
      Effect.fnUntraced(function* ({ run }) {
        const free = yield* run<StoredTask>(take, [owner, taskId, now, -1])
        if (free.length > 0) return free
        // The lock also waits for a post that is about to make the task ready.
        const [found] = yield* run<Tenure & Pick<StoredTask, "status" | "epoch">>(
          `SELECT ${tenure}, status, epoch FROM noeta_tasks WHERE id = ? ${dialect.lock}`,
          [taskId]
        )
        if (!found || (found.status === "running" && !isAbandoned(found))) return []
        return yield* run<StoredTask>(take, [owner, taskId, now, found.epoch])
      }),
      unflushed
    )
    if (!task) return undefined
    const lease: Lease = {
      claim: { taskId, epoch: task.epoch, row: taskRowOf(task) },
      onLost,
      since: now,
      stalls: task.stalls,
      inboxThrough: 0,
      updatedAt: task.updated_at,
      hasPending: task.pending !== null,
      hasTitle: task.title !== null
    }
    const replaced = held.get(taskId)
    held.set(taskId, lease)
    replaced?.onLost()
    return lease
  })

  const handBack = Effect.fnUntraced(
    function* ({ claim, since, stalls: earlier }: Lease) {
      const { taskId, epoch, row } = claim
      const now = clock()
      const stalls = now - since > longestBackoffMillis ? 1 : earlier + 1
      const wakeAt = now + backoffMillis(stalls)
      yield* write(
        ({ run, news }) =>
          Effect.map(
            run(
              `UPDATE noeta_tasks SET status = 'ready', owner = NULL, lease_until = NULL, wake_at = ?, stalls = ?
              WHERE id = ? AND epoch = ? AND owner = ? RETURNING num`,
              [wakeAt, stalls, taskId, epoch, owner]
            ),
            (changed) => {
              const at = wakeAt > now ? wakeAt : "now"
              if (changed.length > 0) news.push({ type: "wake", taskId, rootId: row.rootId, queue: row.queue, at })
            }
          ),
        unflushed
      )
    },
    // If this fails, the lease lapses instead.
    Effect.ignore
  )

  // `Effect.acquireRelease` would also save and restore the fiber's references, at the cost of a step.
  const claimIn = (
    scope: Scope.Scope,
    taskId: string,
    onLost: () => void
  ): Effect.Effect<Option.Option<Claim>, StoreError> =>
    Effect.flatMap(acquire(taskId, onLost), (lease) => {
      if (!lease) return Effect.succeedNone
      const release = Effect.suspend(() => (forget(lease.claim) ? handBack(lease) : Effect.void))
      return Effect.as(Scope.addFinalizer(scope, release), Option.some(lease.claim))
    })

  const renew = Effect.gen(function* () {
    const leases = [...held.values()]
    if (leases.length === 0) return
    const ids = JSON.stringify(leases.map(({ claim }) => claim.taskId))
    const rows = yield* write(
      ({ run }) =>
        // Waiting for a locked row could deadlock. Its own commit, or the next round, renews it.
        // The update comes last, since its locks hold up every commit of this process.
        Effect.zipLeft(
          run<Pick<StoredTask, "id" | "epoch">>(`SELECT id, epoch FROM noeta_tasks WHERE id IN ${dialect.strings}`, [
            ids
          ]),
          run(
            `UPDATE noeta_tasks SET lease_until = ${leaseEnd} WHERE num IN
              (SELECT num FROM noeta_tasks WHERE id IN ${dialect.strings} AND owner = ? ${dialect.lockFree})`,
            [ids, owner]
          )
        ),
      unflushed
    )
    const epochs = new Map(rows.map(({ id, epoch }) => [id, epoch]))
    for (const { claim, onLost } of leases) if (epochs.get(claim.taskId) !== claim.epoch && forget(claim)) onLost()
  })
  yield* idle(leaseMillis / 3).pipe(
    Effect.zipRight(Effect.exit(renew)),
    Effect.forever,
    Effect.interruptible,
    Effect.forkScoped
  )

  return {
    owner,
    neighbours: `{"host":${JSON.stringify(identity.host)},%`,
    leaseEnd,
    tenure,
    leaseOf,
    forget,
    isAbandoned,
    claim: (taskId, onLost) => Effect.flatMap(Scope.Scope, (scope) => shielded(() => claimIn(scope, taskId, onLost)))
  }
})
