import { Recovered } from "@noeta/protocol/core-records"
import type { StoreError, TaskNotFound } from "@noeta/protocol/errors"
import type { InboxItem } from "@noeta/protocol/inbox"
import type { Outcome } from "@noeta/protocol/outcome"
import * as Effect from "effect/Effect"
import { makeCrew } from "./crew.ts"
import * as Eager from "./eager.ts"
import type { Fenced } from "./event-log.ts"
import { pluginsWith } from "./hooks.ts"
import { Journal, type Tenancy } from "./journal.ts"
import { keepGoing } from "./keep-going.ts"
import { loop } from "./loop.ts"
import { makeMailbox } from "./mailbox.ts"
import type { Run } from "./run.ts"
import { endTurn } from "./steps/finish.ts"
import { taskHandle } from "./task-handle.ts"

export interface ActorOptions extends Omit<Tenancy, "crew"> {
  /** Hands over the function to call when something is posted to the task. */
  readonly onMailbox: (ring: () => void) => void
  readonly onHold: () => void
  /** Set after repeated crashes: the open turn ends with this in place of being tried again. */
  readonly giveUp?: Outcome | undefined
}

/** Why this host cannot honour the task's restrictions, if it cannot. */
const refusalOf = Eager.fn(function* ({ state, plugins }: Journal) {
  for (const { refuses } of pluginsWith(plugins, "refuses")) {
    const reason = yield* refuses!(state)
    if (reason) return reason
  }
  const { restrictions, cwd } = state.config
  const missing = restrictions?.plugins?.find(
    (name) => !plugins.some((plugin) => plugin.name === name || plugin.waives?.(name, cwd))
  )
  return missing && `the task needs the plugin ${missing}, which this host lacks`
})

const runJob = (
  { services, claim, halt }: Tenancy,
  key: string,
  work: Effect.Effect<InboxItem | void>
): Effect.Effect<void> =>
  work.pipe(
    Effect.flatMap((item) =>
      item ? services.log.post({ taskId: claim.taskId, key: `background:${key}`, item }, []) : Effect.void
    ),
    Effect.catchAll((error) => Effect.sync(() => error._tag === "StoreError" && halt.raise(error))),
    Effect.catchAllDefect((defect) => Effect.logWarning(`The background work ${key} failed`, defect))
  )

const act = Eager.fn(function* (options: ActorOptions, tenancy: Tenancy, journal: Journal) {
  const { services, claim, halt, crew } = tenancy
  const jobs = new Set<string>()
  const run: Run = {
    services,
    claim,
    journal,
    background: (key, work) =>
      Effect.sync(() => {
        if (jobs.has(key)) return
        jobs.add(key)
        crew.fork(runJob(tenancy, key, work))?.addObserver(() => jobs.delete(key) && mailbox.ring())
      }),
    isOwner: () => halt.cause()?._tag !== "Fenced",
    streamed: "",
    resolvedFor: undefined
  }
  const mailbox = makeMailbox(run)
  const task = taskHandle(run, journal)

  yield* journal.refreshPlugins()
  const refusal = yield* refusalOf(journal)
  if (refusal && !(yield* mailbox.hasCancel("task"))) {
    if (journal.state.waitingOn !== "host") journal.append({ type: "Waiting", on: "host", reason: refusal })
    return refusal
  }

  const { turn, waitingOn, calls } = journal.state
  if (turn && options.giveUp) yield* endTurn(run, task, options.giveUp)
  else if (turn && !waitingOn) {
    journal.append(Recovered.make({ openCalls: calls.flatMap(({ call, result }) => (result ? [] : [call.id])) }))
  }
  const work = loop({ run, task, mailbox, holds: () => jobs.size > 0, onHold: options.onHold })
  yield* keepGoing(tenancy, mailbox, options.onMailbox, work)
  return undefined
})

/** Runs a claimed task from its log until it rests. It returns the reason if this host must not run it. */
export const runActor = (
  options: ActorOptions
): Effect.Effect<string | undefined, Fenced | StoreError | TaskNotFound> =>
  Effect.flatMap(Effect.runtime(), (runtime) => {
    const { services, claim, halt } = options
    const tenancy: Tenancy = { services, claim, halt, crew: makeCrew(runtime) }
    return Eager.flatMap(Journal.open(tenancy), (journal) =>
      Effect.ensuring(
        Effect.suspend(() => act(options, tenancy, journal)),
        Effect.flatMap(tenancy.crew.stop, () => (journal.released ? Effect.void : Effect.exit(journal.flush)))
      )
    )
  })
