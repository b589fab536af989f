import type { Settings } from "@noeta/config/settings"
import { listAgents } from "@noeta/protocol/capabilities/agents"
import { InvalidRequest } from "@noeta/protocol/errors"
import type { TaskConfig } from "@noeta/protocol/task-config"
import * as Eager from "@noeta/runtime/eager"
import { stacked } from "@noeta/runtime/stacked"
import type { Action, Verdict } from "@noeta/runtime/guards"
import { type Plugin, type Plugins, pluginLayer, serveQuery } from "@noeta/runtime/plugin"
import { Provider, type ProviderApi } from "@noeta/runtime/provider"
import { isReadOnly } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Layer from "effect/Layer"
import { bind, type Binding, bindingOf } from "./binding.ts"
import { decodeInline } from "./definition.ts"
import { servedModel } from "./model.ts"
import { presets } from "./presets.ts"
import {
  agentDefinitions,
  AgentSources,
  type AgentSourcesApi,
  type Catalog,
  findAgent,
  precedence,
  sameName
} from "./sources.ts"
import { systemPromptPlugin } from "./system-prompt.ts"

/** The agents that a task with this config knows. */
export const catalogFor = (sources: AgentSourcesApi, config: TaskConfig): Effect.Effect<Catalog, InvalidRequest> =>
  sources.catalog(bindingOf(config)?.definedIn ?? config.cwd, config.extensions?.["agents"])

const judge = ({ name, readOnly, subagents }: Binding, action: Action): Verdict | undefined => {
  if (action.type === "tool" && readOnly && !action.access?.harmless && !isReadOnly(action.tool, action.input)) {
    return {
      type: "deny",
      reason: `The ${name} agent is read-only, and this call could change something. Use plain reading commands only.`
    }
  }
  if (action.type === "spawn" && subagents && !subagents.some((allowed) => sameName(allowed, action.agent))) {
    return { type: "deny", reason: `The ${name} agent may start only these agents: ${subagents.join(", ")}.` }
  }
  return undefined
}

const make = (sources: AgentSourcesApi, provider: ProviderApi): Plugin => ({
  name: "agents",
  // Late, so that a definition's mode is measured against the one that the settings gave.
  order: 50,

  checkConfig: ({ extensions }) => {
    if (extensions && "agent" in extensions) {
      return Effect.fail(new InvalidRequest({ message: "extensions.agent is set by Noeta", forbidden: true }))
    }
    const inline = extensions?.["agents"]
    return inline == null
      ? Effect.void
      : Either.mapLeft(decodeInline(inline), (message) => new InvalidRequest({ message }))
  },

  onCreate: Eager.fn(function* (draft, requested) {
    const inherited = bindingOf(draft.config)
    if (draft.forkedFrom && inherited && sameName(inherited.name, draft.agent))
      return { ...draft, agent: inherited.name }
    const agent = yield* findAgent((yield* catalogFor(sources, draft.config)).agents, draft.agent)
    const named = agent.model === "inherit" ? undefined : agent.model
    const model = draft.parent ? yield* servedModel(provider, agent.model, draft.config.model) : named
    const definedIn = inherited?.definedIn ?? draft.config.cwd
    return {
      ...draft,
      agent: agent.name,
      config: bind(agent, draft.config, { definedIn, requested, inherited, model })
    }
  }),

  beforeModel: (task) => {
    const { steps, parent, turn, config } = task.state
    if (steps > 0 || parent || turn?.attempts) return Effect.void
    const told = Eager.flatMap(catalogFor(sources, config), ({ warnings }) =>
      warnings.length === 0 ? Effect.void : Effect.forEach(warnings, (warning) => task.notify("warning", warning))
    )
    return Eager.catchAll(told, () => Effect.void)
  },

  guard: (task, action) => {
    const binding = bindingOf(task.state.config)
    return Effect.succeed(binding && judge(binding, action))
  },

  queries: [
    serveQuery(listAgents, ({ cwd, inline }) =>
      Effect.map(sources.catalog(cwd, inline), ({ agents, warnings }) => ({
        agents: agents.map(({ name, description, model, source }) => ({
          name,
          description,
          source,
          ...(model && { model })
        })),
        warnings
      }))
    )
  ]
})

/** Applies agent definitions to new tasks. It defines none itself: mount `presetAgents` or other sources with it. */
export const agentsPlugin: Layer.Layer<never, never, Plugins | Settings | Provider | AgentSources> = stacked(
  pluginLayer(Effect.zipWith(AgentSources, Provider, make)),
  systemPromptPlugin
)

export const presetAgents: Layer.Layer<never, never, AgentSources> = agentDefinitions(presets, precedence.preset)
