import { permitsTool, type TaskConfig } from "@noeta/protocol/task-config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Eager from "./eager.ts"
import { eachPlugin, throughPlugins } from "./hooks.ts"
import type { Hook } from "./plugin.ts"
import type { Task } from "./task.ts"
import type { Tool } from "./tool.ts"

export interface ToolsApi {
  /** The tools that the task may call, by name. */
  readonly available: (task: Task) => Hook<ReadonlyMap<string, Tool>>
  /** Those of them whose schemas the model is sent. */
  readonly offered: (task: Task) => Hook<ReadonlyArray<Tool>>
}

type Lists = ReadonlyArray<ReadonlyArray<Tool>>

interface Toolset {
  readonly lists: Lists
  readonly byName: ReadonlyMap<string, Tool>
  readonly all: ReadonlyArray<Tool>
}

/** Plugins give the same lists from step to step, so each config remembers what it made of them. */
const toolsets = new WeakMap<TaskConfig, Toolset>()

const toolsetOf = (config: TaskConfig, lists: Lists): Toolset => {
  const known = toolsets.get(config)
  if (known?.lists.length === lists.length && lists.every((list, index) => list === known.lists[index])) return known
  const byName = new Map<string, Tool>()
  for (const tools of lists) {
    for (const tool of tools) {
      if (!byName.has(tool.name) && permitsTool(config.restrictions, tool.name)) byName.set(tool.name, tool)
    }
  }
  const toolset = { lists, byName, all: [...byName.values()] }
  toolsets.set(config, toolset)
  return toolset
}

const listsOf = (task: Task): Hook<Lists> =>
  eachPlugin(task, "tools", (tools) => (typeof tools === "function" ? tools(task) : Effect.succeed(tools)))

const available: ToolsApi["available"] = (task) =>
  Eager.map(listsOf(task), (lists) => toolsetOf(task.state.config, lists).byName)

const offered: ToolsApi["offered"] = (task) =>
  Eager.flatMap(listsOf(task), (lists) =>
    throughPlugins(task, "offer", toolsetOf(task.state.config, lists).all, (offer, tools) => offer(task, tools))
  )

export class Tools extends Context.Tag("noeta/Tools")<Tools, ToolsApi>() {
  /** The tools that plugins contribute, less those that the task's restrictions remove. */
  static readonly layer: Layer.Layer<Tools> = Layer.succeed(Tools, { available, offered })
}
