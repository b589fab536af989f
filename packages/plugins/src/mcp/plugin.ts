import type { Host } from "@noeta/config/host"
import type { Settings } from "@noeta/config/settings"
import { describeServers, mcpStatus } from "@noeta/protocol/capabilities/mcp"
import { Noted } from "@noeta/protocol/core-records"
import { InvalidRequest } from "@noeta/protocol/errors"
import { textOf } from "@noeta/protocol/message"
import type { TaskConfig } from "@noeta/protocol/task-config"
import { reminder } from "@noeta/protocol/text"
import * as Eager from "@noeta/runtime/eager"
import { type Command, type Hook, type Plugin, pluginLayer, type Plugins, serveQuery } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import { stacked } from "@noeta/runtime/stacked"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { badSettings } from "../hooks/dispatch.ts"
import type { Connection } from "./connection.ts"
import { placeOf } from "./places.ts"
import { McpServers } from "./servers.ts"
import { McpSources } from "./sources.ts"
import type { Toolbox } from "./toolbox.ts"

const name = "mcp"
const maxRemembered = 10_000
const noToolbox: Toolbox = { forRoot: [], forChildren: [], instructions: "", warnings: [] }

/** The servers' instructions, as the model was last told them. A compaction makes it forget. */
const told: Projection<string> = {
  name,
  version: 1,
  initial: "",
  reads: ["Compacted", "Recorded"],
  reduce: (value, { event }) => {
    const note = Noted.match(event)
    return event.type === "Compacted" ? "" : note?.source === name ? textOf(note.content) : value
  }
}

interface Turn {
  readonly number: number
  readonly sources: unknown
  readonly connections: ReadonlyArray<Connection>
  readonly toolbox: Effect.Effect<Toolbox>
}

const make = Effect.gen(function* () {
  const sources = yield* McpSources
  const servers = yield* McpServers
  const turns = new WeakMap<TaskConfig, Turn>()
  const said = new Set<string>()

  const openTurn = Eager.fn(function* ({ state }: Task) {
    const known = sources.all()
    const connections = yield* Eager.mapError(servers.atNow(placeOf(state)), badSettings)
    const toolbox =
      connections.length === 0
        ? Effect.succeed(noToolbox)
        : Effect.promise(yield* Effect.promise(async () => (await import("./turn.ts")).openTurn(connections)))
    turns.set(state.config, { number: state.turns, sources: known, connections, toolbox })
    return yield* toolbox
  })

  const toolboxOf = (task: Task): Hook<Toolbox> => {
    const turn = turns.get(task.state.config)
    const isCurrent = turn?.number === task.state.turns && turn.sources === sources.all()
    return isCurrent && servers.touch(turn.connections) ? turn.toolbox : openTurn(task)
  }

  const tell = Effect.fnUntraced(function* (task: Task, { instructions, warnings }: Toolbox) {
    if (instructions && reminder(instructions) !== task.read(told)) yield* task.note(name, instructions)
    if (said.size > maxRemembered) said.clear()
    for (const warning of warnings) {
      const key = `${task.state.rootId} ${warning}`
      if (!said.has(key) && said.add(key)) yield* task.notify("warning", warning)
    }
  })

  const status: Command = {
    name,
    description: "Show the MCP servers",
    local: true,
    run: (task) =>
      Effect.mapBoth(servers.status(placeOf(task.state), true), {
        onFailure: badSettings,
        onSuccess: (all) => ({ output: describeServers(all) })
      })
  }

  return {
    name,
    projections: [told],
    // A listing shows the prompts of the servers that are up. Only a prompt that is run waits for them.
    commands: (cwd, invoked) =>
      Effect.gen(function* () {
        if (invoked && !invoked.name.startsWith("mcp__")) return [status]
        if (invoked) yield* toolboxOf(invoked.task)
        const connections = yield* servers.at(invoked ? placeOf(invoked.task.state) : { cwd })
        if (connections.length === 0) return [status]
        const { promptCommands } = yield* Effect.promise(() => import("./prompts.ts"))
        return [status, ...promptCommands(connections)]
      }).pipe(Effect.orElseSucceed(() => [status])),
    tools: (task) =>
      Eager.map(toolboxOf(task), (toolbox) => (task.state.parent ? toolbox.forChildren : toolbox.forRoot)),
    beforeModel: (task) =>
      Eager.flatMap(toolboxOf(task), (toolbox) => (toolbox === noToolbox ? Effect.void : tell(task, toolbox))),
    queries: [
      serveQuery(mcpStatus, ({ cwd, taskId, wait }) =>
        Effect.mapBoth(servers.status({ cwd, rootId: taskId }, wait), {
          onFailure: ({ message }) => new InvalidRequest({ message }),
          onSuccess: (all) => ({ servers: all })
        })
      )
    ]
  } satisfies Plugin
})

/** The registry of servers, and the connections to them. */
export const mcpServices: Layer.Layer<McpSources | McpServers, never, Host | Settings> = stacked(
  McpSources.layer,
  McpServers.layer
)

/** Gives tasks the tools, resources and prompts of their MCP servers. */
export const mcpPlugin: Layer.Layer<never, never, Plugins | McpSources | McpServers> = pluginLayer(make)
