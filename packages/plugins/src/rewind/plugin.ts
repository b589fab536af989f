import { Host } from "@noeta/config/host"
import { Settings } from "@noeta/config/settings"
import {
  RewindPointsQuery,
  RewindPreviewQuery,
  RewindQuery,
  UndoRewindQuery
} from "@noeta/protocol/capabilities/rewind"
import { Tasks } from "@noeta/protocol/tasks"
import type { EventLog } from "@noeta/runtime/event-log"
import type { ToolAction } from "@noeta/runtime/guards"
import { type Plugin, pluginLayer, type Plugins, serveQuery } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import { TaskStates } from "@noeta/runtime/task-states"
import { isReadOnly } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { makeSnapshots } from "./snapshots.ts"
import { Adopted, rewindState } from "./state.ts"

const requests = Effect.promise(() => import("./requests.ts"))
const stores = Effect.promise(() => import("./store.ts"))

const changesFiles = ({ tool, input, access }: ToolAction): boolean => !access?.harmless && !isReadOnly(tool, input)

const make = Effect.gen(function* () {
  const host = yield* Host
  const services = { host, tasks: yield* Tasks, states: yield* TaskStates }
  const snapshots = yield* makeSnapshots(host, (yield* Settings).pluginOptions("rewind").snapshots !== false)

  const adopt = Effect.fnUntraced(function* (task: Task, source: string, throughPrompt: number) {
    const { SnapshotStore } = yield* stores
    const storeOf = (taskId: string): InstanceType<typeof SnapshotStore> =>
      new SnapshotStore(host.dataDirectory, taskId)
    // A rewind names any snapshot that it finds missing.
    yield* Effect.ignore(Effect.try(() => storeOf(task.id).adopt(storeOf(source), throughPrompt)))
    yield* task.record(Adopted.make({}))
  })

  const catchUp = Effect.fnUntraced(function* (task: Task) {
    const { mustAdopt, forkedFrom, snapshotted, orders } = task.read(rewindState)
    if (mustAdopt && forkedFrom) yield* adopt(task, forkedFrom, snapshotted)
    for (const order of orders) yield* (yield* requests).carryOut(services, task, order)
  })

  return {
    name: "rewind",
    projections: [rewindState],
    reconcile: (task) => {
      const { mustAdopt, orders } = task.read(rewindState)
      return mustAdopt || orders.length > 0 ? catchUp(task) : Effect.void
    },
    beforeModel: snapshots.expect,
    guard: (task, action) => {
      if (action.type === "tool" && changesFiles(action)) snapshots.begin(task)
      return action.type === "spawn" ? Effect.as(snapshots.ensure(task), undefined) : Effect.succeed(undefined)
    },
    beforeChange: (task, action) => (changesFiles(action) ? snapshots.ensure(task) : Effect.void),
    queries: [
      serveQuery(RewindPointsQuery, ({ taskId }) =>
        Effect.flatMap(requests, ({ pointsOf }) => pointsOf(services.tasks, taskId))
      ),
      serveQuery(RewindPreviewQuery, ({ taskId, to }) =>
        Effect.flatMap(requests, ({ preview }) => preview(services, taskId, to))
      ),
      serveQuery(RewindQuery, (input) => Effect.flatMap(requests, ({ rewind }) => rewind(services, input))),
      serveQuery(UndoRewindQuery, ({ taskId }) => Effect.flatMap(requests, ({ undo }) => undo(services, taskId)))
    ],
    onDelete: Effect.fnUntraced(function* (taskIds) {
      const { SnapshotStore } = yield* stores
      for (const id of taskIds) {
        yield* snapshots.abandon(id)
        yield* Effect.promise(() => new SnapshotStore(host.dataDirectory, id).remove())
      }
    })
  } satisfies Plugin
})

/** Takes the conversation, the files or both back to before a prompt. */
export const rewindPlugin: Layer.Layer<never, never, Plugins | Host | Settings | Tasks | TaskStates | EventLog> =
  pluginLayer(make)
