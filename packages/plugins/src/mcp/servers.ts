import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js"
import { Host } from "@noeta/config/host"
import { type ConfigError, type Project, Settings } from "@noeta/config/settings"
import type { McpServerStatus } from "@noeta/protocol/capabilities/mcp"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "@noeta/runtime/eager"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Connection } from "./connection.ts"
import { McpError } from "./errors.ts"
import { appliesTo, type McpPlace, serverFiles } from "./places.ts"
import type { Pool } from "./pool.ts"
import { McpSources } from "./sources.ts"

export interface McpServersApi {
  /** The servers of a place, without starting them. Where there are none, nothing more of MCP is loaded. */
  readonly at: (place: McpPlace) => Effect.Effect<ReadonlyArray<Connection>, ConfigError>
  /** The same for hooks: it looks when it is called, so run it at once. */
  readonly atNow: McpServersApi["at"]
  readonly touch: Pool["touch"]
  /** Starts the servers, and says how each is. With `wait`, the answer comes once none is pending. */
  readonly status: (place: McpPlace, wait?: boolean) => Effect.Effect<ReadonlyArray<McpServerStatus>, ConfigError>
  /** Calls a tool for the host, past every guard. It is named as `mcp__server__tool`, or by its two parts. */
  readonly call: (
    place: McpPlace,
    tool: string | { readonly server: string; readonly tool: string },
    input: unknown
  ) => Effect.Effect<CallToolResult, McpError | ConfigError>
}

const none: ReadonlyArray<never> = []

const startAll = (connections: ReadonlyArray<Connection>): Promise<unknown> =>
  Promise.all(connections.map((connection) => connection.start()))

const make = Effect.gen(function* () {
  const host = yield* Host
  const settings = yield* Settings
  const sources = yield* McpSources
  let pool: Pool | undefined
  yield* Effect.addFinalizer(() => Effect.promise(async () => pool?.close()))

  const isConfigured = weakMemo(
    (project: Project) =>
      project.layers.some(({ values, withheld }) => values.mcpServers ?? withheld?.mcpServers) ||
      Object.values(serverFiles(host, project)).some(Boolean)
  )

  const atNow: McpServersApi["at"] = (place) => {
    if (place.enabled?.length === 0) return Effect.succeed(none)
    return Eager.flatMap(settings.projectNow(place.cwd), (project) => {
      const isInMemory = sources.all().some((source) => source.servers && appliesTo(source, place))
      if (!place.enabled && !isInMemory && !isConfigured(project)) return Effect.succeed(none)
      return Effect.promise(async () => {
        const { makePool } = await import("./pool.ts")
        return (pool ??= makePool(host, sources)).serversAt(project, place)
      })
    })
  }

  const at: McpServersApi["at"] = (place) => Effect.suspend(() => atNow(place))

  return McpServers.of({
    at,
    atNow,
    touch: (connections) => pool?.touch(connections) ?? true,
    status: (place, wait) =>
      Effect.flatMap(at(place), (connections) =>
        Effect.promise(async () => {
          if (connections.length === 0) return none
          const starting = startAll(connections.filter(({ status }) => status === "pending"))
          if (wait) await starting.then(() => Promise.all(connections.map(({ listed }) => listed)))
          return (await import("./names.ts")).statusOf(connections)
        })
      ),
    call: (place, wanted, input) =>
      Effect.flatMap(at(place), (connections) =>
        Effect.tryPromise({
          try: async (signal) => {
            const { fullNameOf, nameTools } = await import("./names.ts")
            const label = typeof wanted === "string" ? wanted : fullNameOf(wanted.server, wanted.tool)
            const candidates = connections.filter(({ name }) => label.startsWith(fullNameOf(name, "")))
            await startAll(candidates)
            const found = nameTools(candidates).find(({ connection, tool, fullName }) =>
              typeof wanted === "string"
                ? fullName === wanted
                : connection.name === wanted.server && tool.name === wanted.tool
            )
            if (found) {
              const result = await found.connection.callTool(found.tool.name, input, { signal, rootId: place.rootId })
              const content = result.content.map((block) =>
                block.type === "text" ? { ...block, text: found.connection.redact(block.text) } : block
              )
              return { ...result, content }
            }
            throw new Error(
              [`there is no MCP tool ${label}`, ...candidates.flatMap(({ error }) => error ?? [])].join(": ")
            )
          },
          catch: (error) => new McpError({ message: (error as Error).message })
        })
      )
  })
})

/** The MCP servers that files and `McpSources` define. They start on first use, and end with the Layer. */
export class McpServers extends Context.Tag("noeta/McpServers")<McpServers, McpServersApi>() {
  static readonly layer: Layer.Layer<McpServers, never, Host | Settings | McpSources> = Layer.scoped(McpServers, make)
}
