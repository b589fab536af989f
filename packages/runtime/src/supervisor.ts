import { failed } from "@noeta/protocol/outcome"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberRef from "effect/FiberRef"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { runActor } from "./actor.ts"
import { Chance } from "./chance.ts"
import { ContentStore } from "./content-store.ts"
import { describeCause } from "./describe-cause.ts"
import { Dispatcher } from "./dispatcher.ts"
import { EventLog, Fenced } from "./event-log.ts"
import { Guards } from "./guards.ts"
import { makeHalt } from "./halt.ts"
import { Plugins } from "./plugin.ts"
import { Policy } from "./policy.ts"
import { Provider } from "./provider.ts"
import type { Services } from "./run.ts"
import { TaskStates } from "./task-states.ts"
import { Tools } from "./tools.ts"

type ActorServices = EventLog | ContentStore | TaskStates | Provider | Plugins | Tools | Guards | Policy

export interface SupervisorOptions {
  /** A resting task's state is cached once this many events have passed; 0 never. The default is 100. */
  readonly snapshotEvery?: number | undefined
}

const maxRestarts = 2

const gatherServices = Effect.fnUntraced(function* ({ snapshotEvery = 100 }: SupervisorOptions) {
  const clock = yield* Effect.clock
  const { newId, makeCommitDelay } = yield* Chance
  return {
    log: yield* EventLog,
    contents: yield* ContentStore,
    states: yield* TaskStates,
    registry: yield* Plugins,
    provider: yield* Provider,
    tools: yield* Tools,
    guards: yield* Guards,
    policy: yield* Policy,
    now: () => clock.unsafeCurrentTimeMillis(),
    newId,
    afterCommitDelay: makeCommitDelay(),
    isTracing: yield* FiberRef.get(FiberRef.currentTracerEnabled),
    snapshotEvery
  } satisfies Services
})

const supervise = Effect.fnUntraced(function* (options: SupervisorOptions) {
  const services = yield* gatherServices(options)
  const { log } = services
  const mailboxes = new Map<string, () => void>()
  yield* log.listen((notice) => {
    if (notice.type === "posted") mailboxes.get(notice.taskId)?.()
    if (notice.type === "resync") for (const ring of mailboxes.values()) ring()
  })

  const reportFault = (taskId: string, message: string): Effect.Effect<void> =>
    log.get(taskId).pipe(
      Effect.match({ onSuccess: (row) => row.rootId, onFailure: () => taskId }),
      Effect.map((rootId) =>
        log.broadcast({ type: "live", taskId, rootId, update: { type: "fault", taskId, message } })
      )
    )

  /** Claims the task, and restarts its actor from the log when it crashes, a bounded number of times. */
  const own = Effect.fnUntraced(function* (taskId: string, onMailbox: (ring: () => void) => void, onHold: () => void) {
    const halt = makeHalt()
    const claimed = yield* log.claim(taskId, () => halt.raise(new Fenced({ taskId })))
    if (Option.isNone(claimed)) return
    let crash: string | undefined
    for (let restarts = 0; ; restarts++) {
      const giveUp = crash && restarts > maxRestarts ? failed("internal_error", crash) : undefined
      const exit = yield* Effect.exit(runActor({ services, claim: claimed.value, halt, onMailbox, onHold, giveUp }))
      if (Exit.isSuccess(exit)) return exit.value ? yield* reportFault(taskId, exit.value) : undefined
      if (giveUp || Cause.isFailure(exit.cause)) return yield* Effect.failCause(exit.cause)
      crash = describeCause(exit.cause)
      yield* Effect.logDebug(`The actor of ${taskId} crashed`, exit.cause)
    }
  }, Effect.scoped)

  const fork = yield* FiberSet.makeRuntime<never, void, never>()

  /** Starts the task's fiber. Its slot is free once it ends, or only holds its claim for background work. */
  const start = (taskId: string, freeSlot: () => void): Fiber.Fiber<void> => {
    let ring: (() => void) | undefined
    const owning = Effect.catchAllCause(
      own(taskId, (latest) => void mailboxes.set(taskId, (ring = latest)), freeSlot),
      (cause) => {
        const isMoot = Option.exists(Cause.failureOption(cause), ({ _tag }) => _tag !== "StoreError")
        return isMoot || Cause.isInterruptedOnly(cause) ? Effect.void : reportFault(taskId, describeCause(cause))
      }
    )
    const span = { root: true, attributes: { "noeta.task_id": taskId }, captureStackTrace: false }
    const actor = fork(Effect.interruptible(services.isTracing ? Effect.withSpan(owning, "noeta.task", span) : owning))
    actor.addObserver(() => {
      if (mailboxes.get(taskId) === ring) mailboxes.delete(taskId)
      freeSlot()
    })
    return actor
  }

  const run = (taskId: string): Effect.Effect<void> =>
    Effect.async((resume) => Fiber.interrupt(start(taskId, () => resume(Effect.void))))
  yield* (yield* Dispatcher).serve(run)
})

/** Runs the tasks that the dispatcher hands this host, each as one supervised fiber, until the Layer closes. */
export const supervisorLayer = (
  options: SupervisorOptions = {}
): Layer.Layer<never, never, ActorServices | Dispatcher> => Layer.scopedDiscard(supervise(options))
