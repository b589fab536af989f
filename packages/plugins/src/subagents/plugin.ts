import { Host } from "@noeta/config/host"
import { type ConfigError, Settings } from "@noeta/config/settings"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "@noeta/runtime/eager"
import { type Plugin, type Plugins, pluginLayer } from "@noeta/runtime/plugin"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import { Provider } from "@noeta/runtime/provider"
import { project } from "@noeta/runtime/state"
import { TaskStates, type TaskStatesApi } from "@noeta/runtime/task-states"
import type { Tool } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { catalogFor } from "../agents/plugin.ts"
import { AgentSources, type Catalog } from "../agents/sources.ts"
import { agentTool, settle, type Wiring } from "./agent-tool.ts"
import { maxRunning, reportOf } from "./children.ts"
import { unsettled } from "./delegations.ts"
import { grantSlots } from "./slots.ts"
import { worktrees } from "./worktree.ts"

/** Deals with the ended children for which no call waits: those in the background, and those of a stopped turn. */
const settleEnded = Effect.fnUntraced(function* (task: Task, wiring: Wiring) {
  for (const { childId, callId, description, background, outcome } of Object.values(task.read(unsettled))) {
    if (!outcome || task.state.calls.some(({ call, result }) => call.id === callId && !result)) continue
    const kept = yield* settle(task, wiring.worktrees, childId)
    if (background) {
      const text = `The background agent ${childId} (${description}) has ended.\n\n${reportOf(outcome)}${kept}`
      yield* task.prompt({ text, source: "subagents", when: "now" })
    } else if (kept) {
      yield* task.notify("info", `The agent "${description}" was stopped. ${kept.trim()}`)
    }
  }
})

/** A cancelled child's parent may have ended before it, so the child releases its own worktree. */
const releaseOwnWorktree = (task: Task, states: TaskStatesApi, wiring: Wiring): Effect.Effect<void> => {
  const { parent, cancel, turn } = task.state
  if (!parent || turn || cancel?.scope !== "task") return Effect.void
  return states.load(parent.taskId).pipe(
    Effect.flatMap((state) => Effect.fromNullable(project(state, unsettled)[task.id]?.worktree)),
    Effect.flatMap(wiring.worktrees.release),
    Effect.ignore
  )
}

const remindOfBackground = (task: Task): Effect.Effect<void> => {
  const running = Object.values(task.read(unsettled)).filter(({ background }) => background)
  if (running.length === 0) return Effect.void
  const list = running.map(({ childId, description }) => `- ${childId}: ${description}`).join("\n")
  return task.note("subagents", `These agents are still working in the background, and will report:\n${list}`)
}

const make = Effect.gen(function* () {
  const settings = yield* Settings
  const states = yield* TaskStates
  const sources = yield* AgentSources
  const wiring: Wiring = {
    settings,
    provider: yield* Provider,
    worktrees: worktrees((yield* Host).commandEnv),
    limit: yield* maxRunning(settings)
  }

  const toolsFor = weakMemo((catalog: Catalog): ReadonlyArray<Tool> => {
    const agents = catalog.agents.filter(({ rootOnly }) => !rootOnly)
    return agents.length > 0 ? [agentTool(agents, wiring)] : []
  })

  const reconcile = Effect.fnUntraced(function* (task: Task) {
    yield* releaseOwnWorktree(task, states, wiring)
    yield* settleEnded(task, wiring)
    yield* grantSlots(task, wiring.limit)
  })

  return {
    name: "subagents",
    projections: [unsettled],
    steadyTools: true,
    tools: (task) =>
      Eager.mapError(
        Eager.map(catalogFor(sources, task.state.config), toolsFor),
        ({ message }) => new TurnFailure({ code: "config_error", message })
      ),
    reconcile: (task) => {
      const { cancel, calls } = task.state
      return cancel || calls.length > 0 || Object.keys(task.read(unsettled)).length > 0 ? reconcile(task) : Effect.void
    },
    afterCompact: remindOfBackground
  } satisfies Plugin
})

/** The `Agent` tool: each call is a child task, with a log of its own. */
export const subagentsPlugin: Layer.Layer<
  never,
  ConfigError,
  Plugins | Host | Settings | Provider | TaskStates | AgentSources
> = pluginLayer(make)
