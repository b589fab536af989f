import { Tasks, type TasksApi } from "@noeta/protocol/tasks"
import { Chance } from "@noeta/runtime/chance"
import { EventLog, type EventLogApi } from "@noeta/runtime/event-log"
import { Provider } from "@noeta/runtime/provider"
import { stacked } from "@noeta/runtime/stacked"
import { localDispatcher } from "@noeta/store/local-dispatcher"
import { type ProcessIdentity, ProcessTable } from "@noeta/store/process-identity"
import { makeSqlStore } from "@noeta/store/sql-store"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Option from "effect/Option"
import type { Ledger } from "./ledger.ts"
import { Committing, connect, type Server } from "./link.ts"
import { makeModel } from "./model.ts"
import { runtimeStack } from "./stack.ts"
import { simulatedTools } from "./tools.ts"
import type { Life, World } from "./world.ts"

/** A host that serves clients. */
export interface Host {
  readonly life: Life
  readonly tasks: TasksApi
  /** Runs an effect in the host. It gives nothing if the host dies first. */
  readonly run: <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<Option.Option<A>, E>
}

/** Starts two to four hosts on one or two machines, and starts each again whenever it dies. It gives those that are up. */
export const startCluster = (world: World, ledger: Ledger, server: Server): ReadonlySet<Host> => {
  const { dice, timeline, leaseMillis } = world
  const providerFor = makeModel(world)
  const lives: Array<Life> = []
  const up = new Set<Host>()
  const snapshotEvery = dice.pick([1, 3, 10])

  const processTable = (machine: string, pid: number): Context.Tag.Service<ProcessTable> => ({
    ownIdentity: () => ({ host: machine, boot: "", pidNamespace: "", pid, startTime: 0 }),
    livenessOf: (other: ProcessIdentity) =>
      other.host !== machine ? "unknown" : lives[other.pid]?.process.state() === "dead" ? "dead" : "alive"
  })

  const watched = (log: EventLogApi, life: Life): EventLogApi => ({
    ...log,
    claim: (taskId, onLost) =>
      Effect.tap(log.claim(taskId, onLost), (claim) => {
        if (Option.isNone(claim)) return
        world.say(`${life.name} claims ${taskId} in epoch ${claim.value.epoch}`)
        // The worst moment for a former owner to come back.
        if (dice.chance(0.5)) for (const { process } of lives) process.thaw()
      }),
    commit: (claim, commit) =>
      log.commit(claim, commit).pipe(
        Effect.provideService(Committing, claim),
        Effect.tap(() => commit.snapshot && ledger.snapshots.push({ ...commit.snapshot, taskId: claim.taskId })),
        Effect.tapError(({ _tag }) => Effect.sync(() => world.count(_tag)))
      ),
    broadcast: (notice) => {
      const fault = notice.update.type === "fault" && notice.update.message
      if (fault) world.check(fault.includes("injected"), `invariant 12: ${notice.taskId} broke by itself: ${fault}`)
      log.broadcast(notice)
    }
  })

  const boot = (machine: string, queues: ReadonlyArray<string> | undefined): void => {
    const pid = lives.length
    const process = timeline.spawn(dice.pick([0, 0, dice.between(-2000, 2000)]))
    const died = Deferred.unsafeMake<void>(FiberId.none)
    let host: Host | undefined
    const life: Life = {
      name: `${machine}/${pid}`,
      process,
      crash: () => {
        if (process.state() === "dead") return
        process.kill()
        if (host) up.delete(host)
        Deferred.unsafeDone(died, Exit.void)
        server.process.after(dice.between(0, 2 * leaseMillis), () => boot(machine, queues))
      },
      freeze: () => {
        process.freeze()
        server.process.after(dice.between(0, 2 * leaseMillis + 1500), process.thaw)
      },
      stop: () => main.unsafeInterruptAsFork(FiberId.none)
    }
    lives.push(life)

    const store = connect(world, server, life).pipe(
      Effect.flatMap((database) => makeSqlStore(database, leaseMillis)),
      Effect.map((context) => Context.add(context, EventLog, watched(Context.get(context, EventLog), life)))
    )
    const stack = stacked(
      Layer.scopedContext(store),
      localDispatcher({ queues, concurrency: dice.pick([1, 2, 8]) }),
      Layer.succeed(Provider, providerFor(life)),
      runtimeStack(simulatedTools(world, ledger, life), snapshotEvery)
    )
    const run: Host["run"] = (effect) =>
      Effect.raceFirst(
        Effect.async((resume: (outcome: typeof effect) => void) => void process.fork(effect).addObserver(resume)).pipe(
          Effect.asSome
        ),
        Effect.as(Deferred.await(died), Option.none())
      )
    const main = Tasks.pipe(
      Effect.map((tasks) => up.add((host = { life, tasks, run }))),
      // `Effect.never` would leave a real timer behind in a host that is killed.
      Effect.zipRight(Deferred.await(died)),
      Effect.provide(stack),
      Effect.provideService(ProcessTable, processTable(machine, pid)),
      Effect.provideService(Chance, {
        newId: world.newId,
        makeCommitDelay: () => (callback) => process.after(dice.pick([0, 1, 15, 15, 40]), callback)
      }),
      Effect.provide(Logger.remove(Logger.defaultLogger)),
      process.fork
    )
    main.addObserver((exit) => {
      if (Exit.isFailure(exit) && !Cause.isInterruptedOnly(exit.cause)) {
        world.check(false, `invariant 12: a host failed: ${Cause.pretty(exit.cause)}`)
      }
      life.crash()
    })
  }

  // The first is a worker. Any other may be a terminal, which runs only the trees that it has touched.
  for (let hosts = dice.between(2, 4), index = 0; index < hosts; index++) {
    boot(dice.pick(["north", "south"]), index === 0 || dice.chance(0.6) ? ["default"] : undefined)
  }
  return up
}
