import { Conflict, InvalidRequest } from "@noeta/protocol/errors"
import { Answer, type InboxItem } from "@noeta/protocol/inbox"
import { messageIdOf } from "@noeta/protocol/requests"
import { maxListed } from "@noeta/protocol/task-row"
import { Tasks, type TasksApi } from "@noeta/protocol/tasks"
import { wellFormed } from "@noeta/protocol/text"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Chance } from "../chance.ts"
import { commandsIn } from "../commands.ts"
import { type Content, ContentStore } from "../content-store.ts"
import { Dispatcher } from "../dispatcher.ts"
import { EventLog } from "../event-log.ts"
import { Plugins, pluginsAt, pluginsServing } from "../plugin.ts"
import { Provider } from "../provider.ts"
import { storedConfig } from "../stored-text.ts"
import type { TaskStates } from "../task-states.ts"
import { checkedConfig, makeCreate, type TaskDefaults } from "./create.ts"
import { toContent, validated } from "./input.ts"
import { listChanges } from "./list-changes.ts"
import { makeRest } from "./rest.ts"
import { makeWatch } from "./watch.ts"

const make = Effect.fnUntraced(function* (defaults: TaskDefaults) {
  const [log, store, dispatcher, plugins, provider] = yield* Effect.all([
    EventLog,
    ContentStore,
    Dispatcher,
    Plugins,
    Provider
  ])
  const { newId } = yield* Chance

  const open: TasksApi["open"] = (taskId) => Effect.tap(log.get(taskId), (row) => dispatcher.adopt(row.rootId))

  /** The item is posted before the tree is adopted, so a cancel is there when recovery looks for one. */
  const post = Effect.fnUntraced(function* (
    taskId: string,
    key: string,
    item: InboxItem,
    contents: ReadonlyArray<Content> = []
  ) {
    const posted = yield* log.post({ taskId, key, item }, contents)
    yield* open(taskId)
    return posted
  })
  const receipt = ({ inboxSeq }: { readonly inboxSeq: number }): { inboxSeq: number } => ({ inboxSeq })
  const keyOf = (key: string | undefined): string => (key === undefined ? newId() : messageIdOf(key))

  return Tasks.of({
    create: yield* makeCreate(defaults),
    open,
    send: Effect.fnUntraced(function* ({ taskId, input, when, source, key }) {
      const { blocks, contents } = yield* toContent(input, yield* pluginsServing(plugins, log.get(taskId)), store)
      const id = keyOf(key)
      return receipt(yield* post(taskId, id, { type: "message", id, content: blocks, when, source }, contents))
    }),
    answer: Effect.fnUntraced(function* ({ taskId, requestId, answer }) {
      const notAwaited = new Conflict({
        reason: "not_awaited",
        taskId,
        message: `the task is not waiting for ${requestId}`
      })
      if (!(yield* log.get(taskId)).pending.some((request) => request.requestId === requestId)) return yield* notAwaited
      const item = { type: "answer", requestId, answer: yield* validated(Answer, answer) } as const
      const posted = yield* post(taskId, `answer:${requestId}`, item)
      return posted.repeated ? yield* notAwaited : receipt(posted)
    }),
    signal: ({ taskId, name, data, key }) =>
      Effect.map(post(taskId, keyOf(key), { type: "signal", name, data }), receipt),
    configure: Effect.fnUntraced(function* ({ taskId, patch, key }) {
      const serving = yield* pluginsAt(plugins, (yield* log.get(taskId)).cwd)
      return receipt(
        yield* post(taskId, keyOf(key), {
          type: "configure",
          patch: storedConfig(serving, yield* checkedConfig(serving, patch))
        })
      )
    }),
    cancel: ({ taskId, scope = "task", reason = "stopped by the user", cascade, key }) =>
      Effect.map(post(taskId, keyOf(key), { type: "cancel", scope, reason: wellFormed(reason), cascade }), receipt),
    label: log.label,
    delete: (taskId) =>
      Effect.tap(log.delete(taskId), (ids) =>
        Effect.forEach(plugins.all(), ({ onDelete }) => onDelete?.(ids) ?? Effect.void)
      ),

    get: log.get,
    list: log.list,
    listChanges: () => listChanges(log),
    read: ({ taskId, after = 0, limit = Number.MAX_SAFE_INTEGER }) =>
      Effect.tap(log.read(taskId, after, limit), (events) => (events.length > 0 ? Effect.void : log.get(taskId))),
    watch: yield* makeWatch,
    rest: yield* makeRest,
    pending: Effect.fnUntraced(function* (taskId) {
      const rootId = taskId === undefined ? undefined : (yield* log.get(taskId)).rootId
      return (yield* log.list({ rootId, pending: true, limit: maxListed })).toReversed().flatMap((row) => row.pending)
    }),
    content: (hash) =>
      Effect.flatMap(
        store.get(hash),
        Option.match({
          onNone: () => new InvalidRequest({ message: `no content has the hash ${hash}` }),
          onSome: ({ ref, bytes }) => Effect.succeed({ mediaType: ref.mediaType, bytes })
        })
      ),

    commands: (cwd = defaults.config.cwd) =>
      pluginsAt(plugins, cwd).pipe(
        Effect.flatMap((serving) => commandsIn(serving, cwd)),
        Effect.map((commands) => commands.map(({ run: _, ...info }) => info))
      ),
    models: () => provider.models,
    query: Effect.fnUntraced(function* (name, input) {
      const handler = plugins
        .all()
        .flatMap((plugin) => plugin.queries ?? [])
        .find(({ query }) => query.name === name)
      if (!handler) return yield* new InvalidRequest({ message: `no plugin of this host serves ${name}` })
      return yield* handler.handle(yield* validated(handler.query.input, input))
    })
  })
})

/** `Tasks` on this process's own store. */
export const localTasksLayer = (
  defaults: TaskDefaults
): Layer.Layer<Tasks, never, EventLog | ContentStore | Dispatcher | Plugins | Provider | TaskStates> =>
  Layer.scoped(Tasks, make(defaults))
