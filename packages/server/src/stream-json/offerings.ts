import { listAgents } from "@noeta/protocol/capabilities/agents"
import { listPlugins } from "@noeta/protocol/capabilities/extensions"
import { type McpServerStatus, mcpStatus } from "@noeta/protocol/capabilities/mcp"
import { listPermissions } from "@noeta/protocol/capabilities/permissions"
import type { TasksError } from "@noeta/protocol/errors"
import { runQuery } from "@noeta/protocol/query"
import { type ConfigPatch, permitsTool } from "@noeta/protocol/task-config"
import { Tasks } from "@noeta/protocol/tasks"
import { count } from "@noeta/protocol/views/format"
import * as Effect from "effect/Effect"

/** A task that need not exist yet. */
export interface Subject {
  readonly taskId: string
  readonly config: ConfigPatch & { readonly cwd: string }
  /** Of Noeta. */
  readonly version: string
}

type Lookup<A> = Effect.Effect<A, TasksError, Tasks>

const agentsOf = ({ config: { cwd, extensions } }: Subject): Lookup<ReadonlyArray<{ readonly name: string }>> =>
  Effect.map(runQuery(listAgents, { cwd, inline: extensions?.agents }), ({ agents }) =>
    agents.map(({ name, description, model }) => ({ name, description, model }))
  )

export const serversOf = ({ taskId, config: { cwd } }: Subject): Lookup<ReadonlyArray<McpServerStatus>> =>
  Effect.map(runQuery(mcpStatus, { cwd, taskId }), ({ servers }) => servers)

export const models: Lookup<ReadonlyArray<object>> = Effect.map(
  Effect.flatMap(Tasks, (tasks) => tasks.models()),
  (all) =>
    all.map(({ id, provider, contextWindow }) => ({
      value: id,
      displayName: id,
      description: `${provider}, ${count(contextWindow)} tokens of context`
    }))
)

/** A host may lack the plugin that knows, and a broken one must not cost the client its turn. */
const orNone = <A>(lookup: Lookup<ReadonlyArray<A>>): Effect.Effect<ReadonlyArray<A>, never, Tasks> =>
  Effect.orElseSucceed(lookup, () => [])

/** What the answer to `initialize` says is on offer. */
export const offeringsOf = Effect.fnUntraced(function* (subject: Subject) {
  const { config, version } = subject
  const commands = yield* (yield* Tasks).commands(config.cwd)
  return {
    commands: commands.map(({ name, description, argumentHint = "" }) => ({ name, description, argumentHint })),
    agents: yield* orNone(agentsOf(subject)),
    models: yield* orNone(
      Effect.timeoutTo(models, { duration: "2 seconds", onSuccess: (all) => all, onTimeout: () => [] })
    ),
    output_style: "default",
    available_output_styles: ["default"],
    account: {},
    pid: process.pid,
    claude_code_version: version,
    current_permission_mode: (yield* runQuery(listPermissions, { config })).mode
  }
})

/** The message that opens each turn. */
export const initMessageOf = Effect.fnUntraced(function* (
  subject: Subject,
  model: string,
  tools: Readonly<Record<"sent" | "deferred", ReadonlyArray<string>>>
) {
  const { cwd, permissionMode, restrictions } = subject.config
  const commands = yield* (yield* Tasks).commands(cwd)
  const servers = yield* orNone(serversOf(subject))
  const plugins = yield* orNone(Effect.map(runQuery(listPlugins, { cwd }), ({ plugins }) => plugins))
  const mcpTools = servers.flatMap((server) => server.tools.map(({ fullName }) => fullName))
  return {
    type: "system",
    subtype: "init",
    cwd,
    model,
    permissionMode,
    tools: [
      ...new Set([...tools.sent, ...[...tools.deferred, ...mcpTools].filter((name) => permitsTool(restrictions, name))])
    ],
    slash_commands: commands.map(({ name }) => name),
    agents: (yield* orNone(agentsOf(subject))).map(({ name }) => name),
    skills: commands.filter(({ skill }) => skill).map(({ name }) => name),
    mcp_servers: servers.map(({ name, status, source }) => ({ name, status, source })),
    plugins: plugins.filter(({ error }) => !error).map(({ name, path, source }) => ({ name, path, source })),
    capabilities: [],
    apiKeySource: "none",
    output_style: "default",
    claude_code_version: subject.version
  }
})
