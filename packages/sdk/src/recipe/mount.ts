import type { AgentDefinition } from "@noeta/plugins/agents/definition"
import { agentSource, type AgentSources, precedence } from "@noeta/plugins/agents/sources"
import { patchConfig, permitsTool } from "@noeta/protocol/task-config"
import { builtInNames, hostTools } from "@noeta/protocol/tool-names"
import { weakMemo } from "@noeta/protocol/weak-memo"
import { type Plugin, pluginLayer, Plugins } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import type { Tool } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { mountTools } from "../tools/effect-tool.ts"
import type { CompiledAgent, CompiledAgents } from "./compile.ts"
import type { Recipe } from "./options.ts"
import { sdkPluginName } from "./sdk-tasks.ts"

const none: ReadonlyArray<never> = []

const suppliedByHost: ReadonlyArray<string> = [...hostTools, "ToolSearch", "StructuredOutput"]

const namesOf = ({ spec, tools }: CompiledAgent): ReadonlyArray<string> => [
  ...spec.tools,
  ...tools.map(({ name }) => name)
]

/** The built-in tools that none of these agents has. */
const lacking = (...agents: ReadonlyArray<CompiledAgent>): ReadonlyArray<string> =>
  builtInNames.filter(
    (name) => !suppliedByHost.includes(name) && !agents.some(({ spec }) => permitsTool({ tools: spec.tools }, name))
  )

/** `added` names the tools of the host's own plugins. */
const definitionsOf = (
  recipe: Recipe,
  agents: CompiledAgents,
  added: ReadonlyArray<string>
): ReadonlyArray<AgentDefinition> => {
  const [main, ...children] = agents
  const { allowedTools, disallowedTools = [] } = recipe
  const common = ({ spec: { name, description, prompt, readOnly } }: CompiledAgent): AgentDefinition => ({
    name,
    description,
    prompt,
    readOnly,
    source: sdkPluginName
  })
  // An `mcp__` entry in the list narrows the servers' tools. Without one, `enabledMcp` alone decides.
  const outside = main.spec.tools.some((name) => name.startsWith("mcp__")) ? [] : ["mcp__*"]
  return [
    {
      ...common(main),
      rootOnly: true,
      // Children inherit this limit, so it must leave room for their own tools.
      tools: allowedTools && [...agents.flatMap(namesOf), ...hostTools, ...outside, ...added],
      disallowedTools: [...(allowedTools ? [] : lacking(...agents)), ...disallowedTools]
    },
    ...children.map((child) => ({
      ...common(child),
      model: child.spec.model,
      tools: recipe.agents?.[child.spec.name]?.tools && namesOf(child),
      disallowedTools: [...lacking(child), "Workflow"]
    }))
  ]
}

const recipePlugin = (agents: CompiledAgents): Plugin => {
  const byName = new Map(agents.map(({ spec, tools }) => [spec.name, { spec, ...mountTools(tools) }]))
  const onlyForChildren = lacking(agents[0]).filter((name) => !lacking(...agents).includes(name))
  return {
    name: sdkPluginName,
    // After the agents plugin, which settles the spelling of the agent's name.
    order: 60,
    onCreate: (draft) => {
      const spec = byName.get(draft.agent)?.spec
      if (!spec) return Effect.succeed(draft)
      const { fingerprint, metadata, skills } = spec
      const withheld = spec === agents[0].spec ? onlyForChildren : []
      const extensions = {
        [sdkPluginName]: { fingerprint, metadata, ...(withheld.length > 0 && { withheld }) },
        skills
      }
      const config = patchConfig(draft.config, { extensions, restrictions: { plugins: [sdkPluginName] } })
      return Effect.succeed({ ...draft, config })
    },
    steadyTools: true,
    tools: ({ state }) => Effect.succeed(byName.get(state.agent)?.tools ?? none),
    guard: (task, action) => byName.get(task.state.agent)?.guard(task, action) ?? Effect.succeed(undefined)
  }
}

const withheldFrom = ({ state }: Task): ReadonlyArray<string> =>
  (state.config.extensions?.[sdkPluginName] as { withheld?: ReadonlyArray<string> } | undefined)?.withheld ?? none

const without = weakMemo((names: ReadonlyArray<string>) =>
  weakMemo((tools: ReadonlyArray<Tool>) => tools.filter(({ name }) => !names.includes(name)))
)

/** A task's limits bind its children too, so they leave room for the sub-agents' tools. This keeps those from the task itself. */
const withholding: Plugin = {
  name: "sdk-withholding",
  // Before the deferred tools are listed.
  order: -10,
  offer: (task, tools) => {
    const withheld = withheldFrom(task)
    return Effect.succeed(withheld.length === 0 ? tools : without(withheld)(tools))
  },
  guard: (task, action) =>
    Effect.succeed(
      action.type === "tool" && withheldFrom(task).includes(action.tool.name)
        ? { type: "deny", reason: `Only your sub-agents have ${action.tool.name}.` }
        : undefined
    )
}

/** Defines the recipe's agents and gives each its tools. Plugins that are mounted after it count as the host's own. */
export const mountAgents = (
  recipe: Recipe,
  agents: CompiledAgents
): Layer.Layer<never, never, Plugins | AgentSources> =>
  Layer.unwrapEffect(
    Effect.map(Plugins, (plugins) => {
      const earlier = new Set(plugins.all())
      const added = (): ReadonlyArray<string> =>
        plugins
          .all()
          .flatMap((plugin) => (earlier.has(plugin) || typeof plugin.tools !== "object" ? [] : plugin.tools))
          .map(({ name }) => name)
      const load = Effect.sync(() => ({ agents: definitionsOf(recipe, agents, added()), warnings: [] }))
      return Layer.mergeAll(
        agentSource({ precedence: precedence.host, load: () => load }),
        pluginLayer(recipePlugin(agents)),
        pluginLayer(withholding)
      )
    })
  )
