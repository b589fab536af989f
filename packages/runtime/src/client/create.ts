import { Conflict, InvalidRequest } from "@noeta/protocol/errors"
import { titleOf } from "@noeta/protocol/message"
import { ConfigPatch, patchConfig } from "@noeta/protocol/task-config"
import type { TasksApi } from "@noeta/protocol/tasks"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Encoding from "effect/Encoding"
import { isRecord, isUndefined } from "effect/Predicate"
import { Chance } from "../chance.ts"
import { ContentStore } from "../content-store.ts"
import { Dispatcher } from "../dispatcher.ts"
import { EventLog } from "../event-log.ts"
import { pluginsWith } from "../hooks.ts"
import { completeDraft } from "../new-task.ts"
import { type Plugin, Plugins, pluginsAt } from "../plugin.ts"
import { TaskStates } from "../task-states.ts"
import { toContent, validated } from "./input.ts"

/** What a new task gets where its request is silent. */
export interface TaskDefaults {
  readonly agent?: string | undefined
  readonly queue?: string | undefined
  readonly config: ConfigPatch & { readonly cwd: string }
}

/** Ids name files and travel in URLs. */
const legalId = /^[A-Za-z0-9][\w.-]{0,127}$/

const idOfKey = (key: string): Effect.Effect<string> =>
  Effect.promise(async () =>
    Encoding.encodeHex(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(key)), 0, 16))
  )

/** Most requests leave the config to the host, and a Schema walks all its fields even then. */
const asksNothing = (patch: unknown): boolean => isRecord(patch) && Object.values(patch).every(isUndefined)

export const checkedConfig: (
  plugins: ReadonlyArray<Plugin>,
  patch: ConfigPatch
) => Effect.Effect<ConfigPatch, InvalidRequest> = Effect.fnUntraced(function* (plugins, patch) {
  const checked = asksNothing(patch) ? {} : yield* validated(ConfigPatch, patch)
  for (const { checkConfig } of plugins) if (checkConfig) yield* checkConfig(patch)
  return checked
})

export const makeCreate: (
  defaults: TaskDefaults
) => Effect.Effect<TasksApi["create"], never, EventLog | ContentStore | Dispatcher | Plugins | TaskStates> =
  Effect.fnUntraced(function* (defaults) {
    const [log, store, dispatcher, plugins, states] = yield* Effect.all([
      EventLog,
      ContentStore,
      Dispatcher,
      Plugins,
      TaskStates
    ])
    const { newId } = yield* Chance

    return Effect.fnUntraced(function* (request) {
      const id = request.id ?? (request.key === undefined ? newId() : yield* idOfKey(request.key))
      if (!legalId.test(id)) {
        return yield* new InvalidRequest({
          message: "a task id is up to 128 letters, digits, dots, dashes and underscores"
        })
      }
      const source = request.fork && (yield* states.load(request.fork.taskId, request.fork.through))
      // The host's own plugins judge a directory before any plugin is loaded from it.
      const hostWide = pluginsWith(plugins.all(), "checkConfig").filter(({ serves }) => !serves)
      const patch = yield* checkedConfig(hostWide, request.config ?? {})
      const { model, ...config } = patchConfig(source?.config ?? defaults.config, patch)
      if (!model) return yield* new InvalidRequest({ message: "no model configured" })
      const serving = yield* pluginsAt(plugins, config.cwd)
      for (const { serves, checkConfig } of pluginsWith(serving, "checkConfig")) if (serves) yield* checkConfig!(patch)
      const draft = yield* completeDraft(
        serving,
        {
          agent: request.agent ?? source?.agent ?? defaults.agent ?? "main",
          config: { ...config, model },
          forkedFrom: source?.id
        },
        patch
      )
      const input = request.input === undefined ? undefined : yield* toContent(request.input, serving, store)

      const { row, created } = yield* log.create(
        {
          id,
          queue: request.queue ?? defaults.queue ?? "default",
          at: yield* Clock.currentTimeMillis,
          title: source ? (yield* log.get(source.id)).title : input && titleOf(input.blocks),
          created: { type: "TaskCreated", rootId: id, ...draft },
          fork: source && { taskId: source.id, through: source.seq },
          first: input && {
            key: "prompt",
            item: { type: "message", id: "prompt", content: input.blocks, source: request.source }
          }
        },
        input?.contents ?? []
      )
      if (!created && request.key === undefined) {
        return yield* new Conflict({ reason: "exists", taskId: id, message: `a task with the id ${id} exists already` })
      }
      yield* dispatcher.adopt(row.rootId, created && input ? "new" : undefined)
      return row
    })
  })
