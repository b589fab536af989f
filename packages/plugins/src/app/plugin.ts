import { type App, appAddress, AppOpened } from "@noeta/protocol/capabilities/app"
import { checkPermission, type PermissionCheck } from "@noeta/protocol/capabilities/permissions"
import { InvalidRequest } from "@noeta/protocol/errors"
import { EventLog } from "@noeta/runtime/event-log"
import { type Plugin, pluginLayer, Plugins, serveQuery } from "@noeta/runtime/plugin"
import type { TaskState } from "@noeta/runtime/state"
import { TaskStates } from "@noeta/runtime/task-states"
import { type CallContext, defineTool, ToolError } from "@noeta/runtime/tool"
import { isInside, realPath } from "@noeta/workspace/paths"
import { existsSync, statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { AppGateway, type AppGatewayApi } from "./gateway.ts"

const Input = Schema.Struct({
  path: Schema.String.annotations({ description: "An HTML file, or a folder that holds index.html" }),
  title: Schema.optional(Schema.String)
})

const locate = ({ path, title }: typeof Input.Type, { config }: TaskState): Effect.Effect<App, ToolError> => {
  const named = realPath(path, config.cwd)
  const page = /\.html?$/i.test(named) ? named : realPath(join(named, "index.html"))
  const roots = [config.cwd, ...(config.additionalDirectories ?? [])].map((root) => realPath(root, config.cwd))
  if (!roots.some((root) => isInside(root, page)))
    return new ToolError({ message: `${path} is outside the workspace.` })
  if (!existsSync(page) || !statSync(page).isFile())
    return new ToolError({ message: `${path} is neither an HTML file nor a folder that holds index.html.` })
  const directory = dirname(page)
  return Effect.succeed({ title: title?.trim() || basename(directory), directory, entry: basename(page) })
}

/** It keeps no projection, since hosts without it could then not share a task's snapshots with this one. */
const make: Effect.Effect<Plugin, never, AppGateway | EventLog | Plugins | TaskStates> = Effect.gen(function* () {
  const [gateway, log, plugins, states] = yield* Effect.all([AppGateway, EventLog, Plugins, TaskStates])

  /** The app gets the files that the task could read without asking. A host without rules has nothing to keep back. */
  const mayRead = ({ config }: TaskState, path: string): Effect.Effect<boolean> => {
    const rules = plugins
      .all()
      .flatMap(({ queries = [] }) => queries)
      .find(({ query }) => query.name === checkPermission.name)
    if (!rules) return Effect.succeed(true)
    return Effect.match(rules.handle({ config, call: `Read(${path})` }), {
      onFailure: () => false,
      onSuccess: ({ verdict }: PermissionCheck) => verdict === "allow"
    })
  }

  const mount = (state: TaskState, app: App): ReturnType<AppGatewayApi["mount"]> =>
    gateway.mount({ ...app, taskId: state.id, permits: (path) => Effect.runPromise(mayRead(state, path)) })

  const openApp = defineTool({
    name: "OpenApp",
    description:
      "Show the user a static HTML app from the workspace, in a panel beside the chat. It can load only files in its own folder: no network, cookies or localStorage. Call it again to reload the app after a change.",
    input: Input,
    readOnly: true,
    deferred: true,
    access: ({ path }) => ({ reads: [path] }),
    run: Effect.fnUntraced(function* (input: typeof Input.Type, { task }: CallContext) {
      const app = yield* locate(input, task.state)
      yield* Effect.mapError(mount(task.state, app), ({ message }) => new ToolError({ message }))
      yield* task.record(AppOpened.make(app))
      return { content: `${app.entry} is open in the App panel.` }
    })
  })
  const tools = [openApp]
  const none: typeof tools = []

  const address = serveQuery(
    appAddress,
    Effect.fnUntraced(function* ({ taskId, seq }) {
      const state = yield* states.load(taskId)
      const [opening] = yield* log.read(taskId, seq - 1, 1)
      const app = opening && AppOpened.match(opening.event)
      if (!app) return yield* new InvalidRequest({ message: `event ${seq} of this task opened no app` })
      return yield* Effect.mapError(mount(state, app), ({ message }) => new InvalidRequest({ message }))
    })
  )

  return {
    name: "app",
    steadyTools: true,
    tools: ({ state }) => Effect.succeed(state.parent ? none : tools),
    queries: [address],
    onDelete: (taskIds) => Effect.forEach(taskIds, (id) => gateway.unmount?.(id) ?? Effect.void, { discard: true })
  }
})

export const appPlugin: Layer.Layer<never, never, AppGateway | EventLog | Plugins | TaskStates> = pluginLayer(make)
