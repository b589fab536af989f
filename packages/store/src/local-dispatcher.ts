import { Dispatcher, type DispatcherApi } from "@noeta/runtime/dispatcher"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { Agenda, type AgendaApi, type Selection } from "./agenda.ts"
import { longestBackoffMillis } from "./claims.ts"
import { adoptedTerritory, queuesTerritory, type Territory } from "./territory.ts"
import { idle } from "./wall-clock.ts"

export interface LocalDispatcherOptions {
  /** Runs every task of these queues. Without them, it runs only the trees that it is told to adopt. */
  readonly queues?: ReadonlyArray<string> | undefined
  /** The most tasks that run at once: 1,024 by default. */
  readonly concurrency?: number | undefined
}

/** Nothing announces that an owner has died, so the agenda is read again this often. */
const patrolMillis = 1000

/**
 * News starts a task without a query. Everything else, from timers to tasks that found no free slot, stays in the
 * store until a sweep reads it. The result tries the tasks of one tree.
 */
const serve = Effect.fnUntraced(function* (
  agenda: AgendaApi,
  territory: Territory,
  concurrency: number,
  run: (taskId: string) => Effect.Effect<void>
): Effect.fn.Return<DispatcherApi["adopt"], never, Scope.Scope> {
  const clock = yield* Effect.clock
  const fork = yield* FiberSet.makeRuntime<never, unknown, never>()
  const sweepWanted = yield* Effect.makeLatch(true)
  const running = new Set<string>()
  const again = new Set<string>()
  /** Tried, with no news since. Sweeps pass over these until the next patrol, so a failing claim cannot spin. */
  const tried = new Set<string>()
  let overflowed = false
  let closed = false
  let alarm: { readonly at: number; readonly fiber: Fiber.RuntimeFiber<unknown> } | undefined

  const finish = (taskId: string): void => {
    running.delete(taskId)
    const woken = again.delete(taskId)
    if (overflowed) sweepWanted.unsafeOpen()
    else if (woken) start(taskId)
  }

  /** Says whether there was room. */
  const start = (taskId: string): boolean => {
    if (closed) return false
    if (running.has(taskId)) again.add(taskId)
    else if (running.size >= concurrency) {
      overflowed = true
      return false
    } else {
      running.add(taskId)
      tried.add(taskId)
      fork(Effect.interruptible(Effect.suspend(() => run(taskId)))).addObserver(() => finish(taskId))
    }
    return true
  }

  const sweepAt = (at: number): void => {
    if (closed || (alarm && alarm.at <= at)) return
    const remaining = at - clock.unsafeCurrentTimeMillis()
    if (remaining <= 0) return sweepWanted.unsafeOpen()
    alarm?.fiber.unsafeInterruptAsFork(FiberId.none)
    const ring = Effect.sync(() => {
      if (alarm?.at === at) alarm = undefined
      sweepWanted.unsafeOpen()
    })
    alarm = { at, fiber: fork(Effect.interruptible(Effect.delay(ring, Math.ceil(remaining)))) }
  }

  /** With `eager`, tasks that are backing off are tried too. */
  const look = (selection: Selection, eager: boolean): Effect.Effect<void> => {
    const now = clock.unsafeCurrentTimeMillis()
    return Effect.ignore(
      agenda.scan(selection, ({ taskId, rootId, at, ready }) => {
        if (at > now && !(eager && ready)) {
          sweepAt(at)
          return eager && at <= now + longestBackoffMillis
        }
        const waitsForPatrol = tried.has(taskId) && (!eager || running.has(taskId))
        return waitsForPatrol || !territory.includes(rootId) || start(taskId)
      })
    )
  }

  const sweep = Effect.fnUntraced(function* (eager: boolean) {
    yield* sweepWanted.await
    sweepWanted.unsafeClose()
    overflowed = false
    for (const selection of territory.selections()) yield* look(selection, eager)
  })

  const patrol = Effect.map(idle(patrolMillis), () => {
    for (const taskId of tried) if (!running.has(taskId)) tried.delete(taskId)
    sweepWanted.unsafeOpen()
  })

  yield* agenda.listen((news) => {
    if (news.type === "resync") sweepWanted.unsafeOpen()
    if (news.type !== "wake" || !territory.includes(news.rootId, news.queue)) return
    tried.delete(news.taskId)
    if (news.at === "now") start(news.taskId)
    else if (news.at !== null) sweepAt(news.at)
  })
  fork(Effect.interruptible(Effect.zipRight(sweep(true), Effect.forever(sweep(false)))))
  fork(Effect.interruptible(Effect.forever(patrol)))
  // Finalizers run backwards, so the tasks that are handed back on the way out are not started again.
  yield* Effect.addFinalizer(() => Effect.sync(() => (closed = true)))

  return (rootId, age) => {
    if (age === "new") start(rootId)
    return closed || age === "new" ? Effect.void : look({ by: "root_id", value: rootId }, true)
  }
})

/** Runs tasks in this process, on either store. */
export const localDispatcher = ({ queues, concurrency = 1024 }: LocalDispatcherOptions = {}): Layer.Layer<
  Dispatcher,
  never,
  Agenda
> =>
  Layer.effect(
    Dispatcher,
    Effect.map(Agenda, (agenda) => {
      const territory = queues ? queuesTerritory(queues) : adoptedTerritory()
      let tryTree: DispatcherApi["adopt"] = () => Effect.void
      return {
        serve: (run) => Effect.map(serve(agenda, territory, concurrency, run), (tries) => void (tryTree = tries)),
        adopt: (rootId, age) => Effect.suspend(() => (territory.adopt(rootId) ? tryTree(rootId, age) : Effect.void))
      }
    })
  )
