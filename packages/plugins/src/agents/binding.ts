import { type ConfigPatch, patchConfig, type PermissionMode, type TaskConfig } from "@noeta/protocol/task-config"
import { weakMemo } from "@noeta/protocol/weak-memo"
import { fullNameOf } from "../mcp/names.ts"
import { toolNamed } from "../permissions/rule.ts"
import { type AgentDefinition, isEquipped } from "./definition.ts"
import { presetSource } from "./presets.ts"

/** What a task keeps of its definition, in `extensions.agent`, so that any host can go on with it. */
export interface Binding {
  readonly name: string
  /** Where the tree's root started. Its children take their definitions from there, even in a worktree. */
  readonly definedIn: string
  /** Absent for a preset, which every host has. */
  readonly prompt?: string
  readonly readOnly?: true
  readonly omitInstructions?: true
  readonly memory?: AgentDefinition["memory"]
  /** It has hooks or MCP servers. Like settings, they need trust and may hold secrets, so they are not recorded. */
  readonly equipped?: true
  /** The only agents that it may start, from `tools: Agent(a, b)`. */
  readonly subagents?: ReadonlyArray<string>
}

export const bindingOf = (config: ConfigPatch): Binding | undefined =>
  config.extensions?.["agent"] as Binding | undefined

/** Tells one folder's agent from another's of the same name. Only an equipped agent needs it. */
export const equipmentKey = (config: ConfigPatch): string | undefined => {
  const binding = bindingOf(config)
  return binding?.equipped && `${binding.definedIn}\0${binding.name}`
}

export const equipmentPluginName = "agent-equipment"

const strictestFirst: ReadonlyArray<PermissionMode> = [
  "plan",
  "dontAsk",
  "default",
  "acceptEdits",
  "auto",
  "bypassPermissions"
]

/** They give no access of their own, and a task cannot load tools or give a typed answer without them. */
const plumbing = ["ToolSearch", "StructuredOutput"]

export const isRule = (entry: string): boolean => entry.includes("(")

/** `ApplyPatch` does the work of both `Edit` and `Write`, and a file made for Claude Code does not know it. */
const withApplyPatch = (removed: ReadonlyArray<string>): ReadonlyArray<string> =>
  removed.includes("Edit") || removed.includes("Write") ? [...removed, "ApplyPatch"] : removed

const subagentsIn = (tools: ReadonlyArray<string>): ReadonlyArray<string> =>
  tools.flatMap((entry) => /^Agent\((.*)\)$/is.exec(entry)?.[1]?.split(",") ?? []).map((name) => name.trim())

/** A server in `mcpServers` comes with all its tools, unless `tools` picks among them. */
const serverTools = ({ mcpServers = [], tools = [] }: AgentDefinition): ReadonlyArray<string> =>
  mcpServers
    .flatMap((entry) => (typeof entry === "string" ? entry : Object.keys(entry)))
    .map((server) => fullNameOf(server, ""))
    .flatMap((prefix) => (tools.some((tool) => tool.startsWith(prefix)) ? [] : `${prefix}*`))

const limitsOf = weakMemo((agent: AgentDefinition) => {
  const { tools, disallowedTools } = agent
  return {
    subagents: subagentsIn(tools ?? []),
    tools: tools && [...new Set([...tools.map(toolNamed), ...serverTools(agent), ...plumbing])],
    removedTools: disallowedTools && withApplyPatch(disallowedTools.filter((entry) => !isRule(entry)).map(toolNamed)),
    deny: disallowedTools?.filter(isRule)
  }
})

interface Origin {
  readonly definedIn: string
  readonly requested: ConfigPatch
  readonly inherited: Binding | undefined
  /** The agent's model, as this host serves it. */
  readonly model: string | undefined
}

/** The config of a new task that runs `agent`. A model or effort in `requested` wins; limits only tighten. */
export const bind = (
  agent: AgentDefinition,
  config: TaskConfig,
  { definedIn, requested, inherited, model }: Origin
): TaskConfig => {
  const { permissionMode, maxTurns, skills } = agent
  const { subagents, tools, removedTools, deny } = limitsOf(agent)
  const readOnly = agent.readOnly || inherited?.readOnly
  const binding: Binding = {
    name: agent.name,
    definedIn,
    ...(agent.source !== presetSource && { prompt: agent.prompt }),
    ...(readOnly && { readOnly }),
    ...(agent.omitClaudeMd && { omitInstructions: true }),
    ...(agent.memory && { memory: agent.memory }),
    ...(isEquipped(agent) && { equipped: true }),
    ...(subagents.length > 0 && { subagents })
  }
  const plugins = [readOnly ? "agents" : [], binding.equipped ? equipmentPluginName : [], agent.plugins ?? []].flat()
  const mode = config.permissionMode ?? "default"
  return patchConfig(config, {
    model: requested.model ?? model,
    effort: requested.effort ?? agent.effort,
    permissionMode: permissionMode && strictestFirst.find((other) => other === permissionMode || other === mode),
    maxTurns: maxTurns && Math.min(maxTurns, config.maxTurns ?? Infinity),
    restrictions: { tools, removedTools, deny, plugins: plugins.length > 0 ? plugins : undefined },
    extensions: { agent: binding, ...(skills && { skills: [config.extensions?.["skills"] ?? [], skills].flat() }) }
  })
}
