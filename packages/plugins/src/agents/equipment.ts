import { type Project, Settings } from "@noeta/config/settings"
import { atMost } from "@noeta/protocol/at-most"
import * as Eager from "@noeta/runtime/eager"
import { type Hook, type Plugin, pluginLayer, type Plugins } from "@noeta/runtime/plugin"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { makeHook } from "../hooks/hook.ts"
import { HookSources } from "../hooks/sources.ts"
import { type McpSource, McpSources } from "../mcp/sources.ts"
import { bindingOf, equipmentKey, equipmentPluginName } from "./binding.ts"
import { type AgentDefinition, ownServers } from "./definition.ts"
import { AgentSources, sameName } from "./sources.ts"

const noTools: ReadonlyArray<never> = []

const hooksOf = Effect.fnUntraced(function* ({ hooks, source }: AgentDefinition, { layers }: Project) {
  if (!hooks || layers.some(({ values }) => values.disableAllHooks === true)) return { hooks: [], skipped: [] }
  const { readHookTable } = yield* Effect.promise(() => import("../hooks/table.ts"))
  const table = yield* readHookTable({ values: { hooks }, locate: () => source })
  // The file cannot know whether it will run as the root or as a sub-agent.
  const asChild = table.hooks.flatMap((hook) =>
    hook.event === "Stop" ? makeHook({ ...hook, event: "SubagentStop", matcher: undefined }) : []
  )
  return { ...table, hooks: [...table.hooks, ...asChild] }
})

const make = Effect.gen(function* () {
  const [settings, agents, hookSources, mcpSources] = yield* Effect.all([
    Settings,
    AgentSources,
    HookSources,
    McpSources
  ])
  const scope = yield* Effect.scope
  const mounted = new Map<string, { readonly agent: AgentDefinition; readonly scope: Scope.CloseableScope }>()

  /** Registers what the file says now, in place of what it said before. */
  const mount = Effect.fnUntraced(
    function* (task: Task, key: string) {
      const { name, definedIn } = bindingOf(task.state.config)!
      const agent = (yield* agents.catalog(definedIn)).agents.find((each) => sameName(each.name, name))
      if (!agent)
        return yield* Effect.fail({
          message: `the agent ${name} has hooks or MCP servers, and its file no longer loads`
        })
      const earlier = mounted.get(key)
      if (earlier?.agent === agent) return

      const { hooks, skipped } = yield* hooksOf(agent, yield* settings.project(definedIn))
      const own = yield* Scope.fork(scope, scope.strategy)
      yield* Effect.all([
        hookSources.register({ hooks, appliesTo: ({ config }) => equipmentKey(config) === key }),
        mcpSources.register({ servers: ownServers(agent) as McpSource["servers"], label: "agent", agent: key })
      ]).pipe(Scope.extend(own))
      mounted.set(key, { agent, scope: own })
      if (earlier) yield* Scope.close(earlier.scope, Exit.void)
      for (const what of skipped) yield* task.notify("warning", `Skipped ${what}`)
    },
    Effect.mapError(({ message }) => new TurnFailure({ code: "config_error", message })),
    Effect.uninterruptible,
    atMost(1)
  )

  const equip = (task: Task): Hook => {
    const key = equipmentKey(task.state.config)
    return key ? mount(task, key) : Effect.void
  }

  return {
    name: equipmentPluginName,
    // Before the hooks and the MCP plugin look at their sources.
    order: -60,
    onPrompt: equip,
    steadyTools: true,
    // A task that resumes in mid-turn does one of these first.
    tools: (task) => Eager.map(equip(task), () => noTools),
    guard: (task) => Eager.map(equip(task), () => undefined)
  } satisfies Plugin
})

/** Gives an agent the hooks and MCP servers of its file. */
export const equipmentPlugin: Layer.Layer<never, never, Plugins | Settings | AgentSources | HookSources | McpSources> =
  pluginLayer(make)
