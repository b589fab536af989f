import type { HostApi } from "@noeta/config/host"
import { findRoots } from "@noeta/config/repository"
import type { Delta } from "@noeta/protocol/update"
import { isRest } from "@noeta/protocol/turn"
import { EventLog, type Notice } from "@noeta/runtime/event-log"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { sweepTaskFolders } from "../saved-output/sweep.ts"
import { rewindState, Snapshotted } from "./state.ts"

/** A call to one of these is sure to change something, so the snapshot can start while its input streams. */
const writers = new Set(["Edit", "Write", "ApplyPatch", "NotebookEdit"])

/** A reply that streams for this long leaves time to spare. One that comes at once would only be slowed. */
const slowReplyMillis = 100

interface Expectation {
  readonly task: Task
  /** The task has changed something before, and will probably do so again. */
  readonly likely: boolean
  streamingSince?: number
}

const isTime = (expectation: Expectation, delta: Delta): boolean => {
  const tool = delta.kind === "tool_input" ? delta.name : ""
  const isSlow = performance.now() - (expectation.streamingSince ??= performance.now()) >= slowReplyMillis
  return writers.has(tool) || (isSlow && (expectation.likely || tool === "Bash"))
}

export interface Snapshots {
  /** Has the prompt's snapshot start once the reply shows that it will probably be needed. */
  readonly expect: (task: Task) => Effect.Effect<void>
  /** Starts it now, so that it is taken while the classifier or a person considers the call. */
  readonly begin: (task: Task) => void
  /** Returns once the prompt has its snapshot. */
  readonly ensure: (task: Task) => Effect.Effect<void>
  /** Stops whatever is being taken for a task. */
  readonly abandon: (taskId: string) => Effect.Effect<void>
}

/** Sub-agents take none: their root takes one before it spawns them. */
const lacksSnapshot = (task: Task): boolean => {
  const { prompt, snapshotted } = task.read(rewindState)
  return prompt !== snapshotted && !task.state.parent
}

export const makeSnapshots: (host: HostApi, isOn: boolean) => Effect.Effect<Snapshots, never, EventLog | Scope.Scope> =
  Effect.fnUntraced(function* (host, isOn) {
    const log = yield* EventLog
    const run = yield* FiberSet.makeRuntime<never>()
    /** Each gives what went wrong, if anything did. */
    const running = new Map<string, Fiber.RuntimeFiber<string | undefined>>()
    const expected = new Map<string, Expectation>()
    /** The directory in which no snapshot could last be taken. Nothing starts early there, but `ensure` looks again. */
    let fruitless: string | undefined
    const mayStartEarly = (task: Task): boolean => task.state.config.cwd !== fruitless && lacksSnapshot(task)

    const start = (task: Task): Fiber.RuntimeFiber<string | undefined> | undefined => {
      expected.delete(task.id)
      const { prompt } = task.read(rewindState)
      const key = `${task.id}/${prompt}`
      if (running.has(key)) return running.get(key)
      const { cwd } = task.state.config
      const { root } = findRoots(cwd, host.userHome)
      fruitless = isOn && existsSync(join(root, ".git")) ? undefined : cwd
      if (fruitless !== undefined) return undefined
      const fiber = run(
        Effect.promise(() => Promise.all([import("./scan.ts"), import("./store.ts")])).pipe(
          Effect.flatMap(([{ takeSnapshot }, { SnapshotStore }]) => {
            const store = new SnapshotStore(host.dataDirectory, task.id)
            const sweep = (): void => void run(sweepTaskFolders(dirname(store.directory), log))
            return Effect.map(takeSnapshot(host, store, root, prompt), sweep)
          }),
          Effect.match({ onSuccess: () => undefined, onFailure: ({ message }) => `no snapshot was taken (${message})` })
        )
      )
      running.set(key, fiber)
      fiber.addObserver(() => running.delete(key))
      return fiber
    }

    const onNotice = (notice: Notice): void => {
      if (notice.type === "committed" && notice.events?.some(isRest)) {
        expected.delete(notice.taskId)
      }
      if (notice.type !== "live" || notice.update.type !== "delta") return
      const found = expected.get(notice.taskId)
      if (found && isTime(found, notice.update.delta)) start(found.task)
    }
    yield* log.listen((notice) => expected.size > 0 && onNotice(notice))

    const whyNone = isOn ? "the workspace is not a git repository" : "snapshots are off"
    const take = Effect.fnUntraced(function* (task: Task) {
      const { prompt } = task.read(rewindState)
      const fiber = start(task)
      const problem = fiber ? yield* Fiber.join(fiber) : whyNone
      if (problem && fiber) yield* task.notify("warning", `Rewind will not cover this prompt's commands: ${problem}.`)
      yield* task.record(Snapshotted.make({ prompt, problem }))
    })

    return {
      expect: (task) => {
        if (mayStartEarly(task)) expected.set(task.id, { task, likely: task.read(rewindState).snapshotted > 0 })
        return Effect.void
      },
      begin: (task) => void (mayStartEarly(task) && start(task)),
      ensure: (task) => (lacksSnapshot(task) ? take(task) : Effect.void),
      abandon: (taskId) =>
        Fiber.interruptAll([...running].flatMap(([key, fiber]) => (key.startsWith(`${taskId}/`) ? [fiber] : [])))
    }
  })
