import { listAgents } from "@noeta/protocol/capabilities/agents"
import { describeServer, mcpStatus } from "@noeta/protocol/capabilities/mcp"
import { describePermissions, listPermissions } from "@noeta/protocol/capabilities/permissions"
import { contextReport, costReport, firstContextReport } from "@noeta/protocol/capabilities/reports"
import { listSettings } from "@noeta/protocol/capabilities/settings"
import { runQuery } from "@noeta/protocol/query"
import { patchConfig } from "@noeta/protocol/task-config"
import { dollars, plural } from "@noeta/protocol/views/format"
import * as Effect from "effect/Effect"
import { configOf, rootOf } from "../state.ts"
import { tokens } from "../text/format.ts"
import { pairs, paragraph } from "../text/layout.ts"
import { accent, yellow } from "../text/style.ts"
import { reply, showing } from "../ui.ts"
import type { Handler } from "./command.ts"
import { contextGrid } from "./context-grid.ts"

export const status: Handler = Effect.fnUntraced(function* ({ ui }) {
  const { version, place, agent } = ui.launch
  const { conversation } = ui.state()
  const { model, effort, permissionMode, cwd } = configOf(ui.state())
  const files = yield* runQuery(listSettings, { cwd })
  const rows = Object.entries({
    Version: version,
    Model: model ?? "the server's",
    Effort: effort ?? "the model's default",
    Mode: permissionMode ?? "default",
    Agent: rootOf(ui.state())?.agent ?? agent,
    Task: conversation?.id ?? "none yet; your first message starts one",
    Directory: cwd,
    ...(place.kind === "server" && { Server: place.url }),
    Settings: files.map(({ file }) => file).join("\n") || "none"
  })
  reply(ui, (width) => pairs(rows, width))
})

export const context: Handler = Effect.fnUntraced(function* ({ ui }) {
  const taskId = ui.state().conversation?.id
  const { model = "", ...config } = configOf(ui.state())
  const first = { agent: ui.launch.agent, config: patchConfig({ model, cwd: config.cwd }, config) }
  const measure = taskId ? runQuery(contextReport, { taskId }) : runQuery(firstContextReport, first)
  const report = yield* showing(ui, "Measuring the context", measure)
  reply(ui, (width) => contextGrid(report, width))
})

export const cost: Handler = Effect.fnUntraced(function* ({ ui }) {
  const taskId = ui.state().conversation?.id
  const report = taskId && (yield* runQuery(costReport, { taskId }))
  if (!report || report.byModel.length === 0) return reply(ui, "Nothing has been spent yet.")
  const agents = report.tasks > 1 ? `, with ${plural(report.tasks - 1, "sub-agent")}` : ""
  const rows = report.byModel.map(({ model, calls, costUsd, priced, usage }) => {
    const { input, output, cacheRead = 0, cacheWrite = 0 } = usage
    const lines = [
      `${priced ? dollars(costUsd) : "Price unknown"} · ${plural(calls, "request")}`,
      `${tokens(input)} tokens in · ${tokens(output)} out`,
      `${tokens(cacheRead)} read from the cache · ${tokens(cacheWrite)} written to it`
    ]
    return [model, lines.join("\n")] as const
  })
  reply(ui, (width) => pairs([["Total", dollars(report.costUsd) + agents], ...rows], width))
})

export const permissions: Handler = ({ ui }) =>
  Effect.map(runQuery(listPermissions, { config: configOf(ui.state()) }), (list) =>
    reply(ui, describePermissions(list))
  )

export const agents: Handler = Effect.fnUntraced(function* ({ ui }) {
  const { cwd, extensions } = configOf(ui.state())
  const { agents: found, warnings } = yield* runQuery(listAgents, { cwd, inline: extensions?.agents })
  const rows = found.map(
    ({ name, description, model, source }) => [name, `${description} (${model ? `${model}, ` : ""}${source})`] as const
  )
  reply(ui, (width) => [...pairs(rows, width, accent), ...warnings.flatMap((text) => paragraph(text, width, yellow))])
})

export const mcp: Handler = Effect.fnUntraced(function* ({ ui }) {
  const input = { cwd: configOf(ui.state()).cwd, taskId: ui.state().conversation?.id, wait: true }
  const { servers } = yield* showing(ui, "Waiting for the MCP servers", runQuery(mcpStatus, input))
  reply(ui, servers.map(describeServer).join("\n") || "No MCP server is configured. `noeta mcp add` adds one.")
})
