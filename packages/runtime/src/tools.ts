import { permitsTool, type TaskConfig } from "@noeta/protocol/task-config"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Eager from "./eager.ts"
import { eachPlugin, pluginsWith, throughPlugins } from "./hooks.ts"
import type { Hook, Plugin } from "./plugin.ts"
import type { Task } from "./task.ts"
import type { Tool } from "./tool.ts"

export interface ToolsApi {
  /** The tools that the task may call, by name. */
  readonly available: (task: Task) => Hook<ReadonlyMap<string, Tool>>
  /** Those of them whose schemas the model is sent. */
  readonly offered: (task: Task) => Hook<ReadonlyArray<Tool>>
}

type Lists = ReadonlyArray<ReadonlyArray<Tool>>

/** A task's tools in one turn and under one config. */
interface Toolset {
  readonly turns: number
  readonly plugins: ReadonlyArray<Plugin>
  /** Each plugin's list. */
  readonly lists: Lists
  readonly byName: ReadonlyMap<string, Tool>
  readonly all: ReadonlyArray<Tool>
}

const toolsets = new WeakMap<TaskConfig, Toolset>()

/** A plugin's tools for this task, before the task's restrictions remove any. */
export const toolsOf = (task: Task, tools: Plugin["tools"] = []): Hook<ReadonlyArray<Tool>> =>
  typeof tools === "function" ? tools(task) : Effect.succeed(tools)

const listsOf = (task: Task, plugins: ReadonlyArray<Plugin>): Hook<Lists> =>
  eachPlugin({ plugins }, "tools", (tools) => toolsOf(task, tools))

const unsteady = weakMemo((plugins: ReadonlyArray<Plugin>) =>
  plugins.filter(({ tools, steadyTools }) => typeof tools === "function" && !steadyTools)
)

const gather = (task: Task): Hook<Toolset> => {
  const { state, plugins } = task
  return Eager.map(listsOf(task, plugins), (lists) => {
    const { restrictions } = task.state.config
    const byName = new Map<string, Tool>()
    for (const tools of lists) {
      for (const tool of tools) {
        if (!byName.has(tool.name) && permitsTool(restrictions, tool.name)) byName.set(tool.name, tool)
      }
    }
    const toolset = { turns: state.turns, plugins, lists, byName, all: [...byName.values()] }
    toolsets.set(state.config, toolset)
    return toolset
  })
}

const toolsetOf = (task: Task): Hook<Toolset> => {
  const { state, plugins } = task
  const known = toolsets.get(state.config)
  if (known?.turns !== state.turns || known.plugins !== plugins) return gather(task)
  const asked = unsteady(plugins)
  const holders = pluginsWith(plugins, "tools")
  return Eager.flatMap(listsOf(task, asked), (lists) =>
    lists.every((list, index) => list === known.lists[holders.indexOf(asked[index]!)])
      ? Effect.succeed(known)
      : gather(task)
  )
}

const available: ToolsApi["available"] = (task) => Eager.map(toolsetOf(task), ({ byName }) => byName)

const offered: ToolsApi["offered"] = (task) =>
  Eager.flatMap(toolsetOf(task), ({ all }) => throughPlugins(task, "offer", all, (offer, tools) => offer(task, tools)))

export class Tools extends Context.Tag("noeta/Tools")<Tools, ToolsApi>() {
  /** The tools that plugins contribute, less those that the task's restrictions remove. */
  static readonly layer: Layer.Layer<Tools> = Layer.succeed(Tools, { available, offered })
}
