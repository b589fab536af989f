import type { WebSocketConstructor } from "@effect/platform/Socket"
import * as RpcClient from "@effect/rpc/RpcClient"
import type { RpcClientError } from "@effect/rpc/RpcClientError"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ParseError } from "effect/ParseResult"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { connect, type RemoteOptions } from "./connection.ts"
import { InvalidRequest, invalidRequest, StoreError, type TasksError } from "./errors.ts"
import type { Envelope } from "./event.ts"
import { newKey } from "./new-key.ts"
import { TasksRpc } from "./rpc.ts"
import { Tasks, type TasksApi } from "./tasks.ts"

export type { ConnectionStatus, RemoteOptions } from "./connection.ts"

const patienceSeconds = 30
const maxRepeats = 5
const pageSize = 1000

type Failure = TasksError | RpcClientError

const isLoss = (error: Failure): boolean => error._tag === "RpcClientError" && error.reason === "Protocol"

const unavailable = (message: string): StoreError => new StoreError({ reason: "unavailable", message })

const toTasksError = (error: Failure): TasksError => {
  if (error._tag !== "RpcClientError") return error
  return isLoss(error)
    ? unavailable("the connection to the server was lost; the request may have taken effect")
    : new InvalidRequest({ message: error.message })
}

/** The RPC client throws when a request does not fit its schema. */
const checked = <A>(request: () => A): Effect.Effect<A, InvalidRequest> =>
  Effect.try({ try: request, catch: (error) => invalidRequest((error as ParseError).issue) })

const make = Effect.fnUntraced(function* (options: RemoteOptions) {
  const { protocol, ready } = yield* connect(options)
  const client = yield* RpcClient.make(TasksRpc, { disableTracing: true }).pipe(
    Effect.provideService(RpcClient.Protocol, protocol)
  )
  const readySoon = Effect.timeoutFail(ready, {
    duration: `${patienceSeconds} seconds`,
    onTimeout: () => unavailable(`the server has been out of reach for ${patienceSeconds} seconds`)
  })

  /** A request whose reply was lost is made again, up to `times` times. */
  const call = <A>(
    request: (isRepeat: boolean) => Effect.Effect<A, Failure>,
    times = maxRepeats
  ): Effect.Effect<A, TasksError> =>
    Effect.suspend(() => {
      let attempts = 0
      return readySoon.pipe(
        Effect.zipRight(Effect.flatten(checked(() => request(attempts++ > 0)))),
        Effect.retry({ while: isLoss, times }),
        Effect.mapError(toTasksError)
      )
    })

  /** With a key, a request that arrives twice acts once. */
  const keyed =
    <Request extends { readonly key?: string | undefined }, A>(rpc: (request: Request) => Effect.Effect<A, Failure>) =>
    (request: Request): Effect.Effect<A, TasksError> =>
      Effect.suspend(() => {
        const key = request.key ?? newKey()
        return call(() => rpc({ ...request, key }))
      })

  const read: TasksApi["read"] = Effect.fnUntraced(function* ({ taskId, after, limit = Infinity }) {
    const events: Array<Envelope> = []
    while (true) {
      const next = { taskId, after: events.at(-1)?.seq ?? after, limit: Math.min(pageSize, limit - events.length) }
      const page = yield* call(() => client.read(next))
      events.push(...page)
      if (page.length < pageSize || events.length >= limit) return events
    }
  })

  const watch: TasksApi["watch"] = (request) =>
    Stream.suspend(() => {
      const after = { ...request.after }
      const fromCursor = checked(() => client.watch({ ...request, after: { ...after } }))
      return Stream.unwrap(Effect.zipRight(ready, fromCursor)).pipe(
        Stream.map((update) => {
          if (update.type === "event") after[update.envelope.taskId] = update.envelope.seq
          return update
        }),
        Stream.retry(Schedule.recurWhile(isLoss)),
        Stream.mapError(toTasksError)
      )
    })

  return Tasks.of({
    // A key would hide that a chosen id is taken, so such a request gets one only when it is repeated.
    create: (request) =>
      request.id === undefined || request.key !== undefined
        ? keyed(client.create)(request)
        : call((isRepeat) => client.create(isRepeat ? { ...request, key: request.id } : request)),
    open: (taskId) => call(() => client.open({ taskId })),
    send: keyed(client.send),
    answer: (request) => call(() => client.answer(request)),
    signal: keyed(client.signal),
    configure: keyed(client.configure),
    cancel: keyed(client.cancel),
    label: (request) => call(() => client.label(request)),
    delete: (taskId) => call(() => client.delete({ taskId })),
    get: (taskId) => call(() => client.get({ taskId })),
    list: (filter) => call(() => client.list(filter)),
    listChanges: () =>
      Stream.unwrap(Effect.map(ready, () => client.listChanges({}))).pipe(
        Stream.retry(Schedule.recurWhile(isLoss)),
        Stream.mapBoth({ onSuccess: () => {}, onFailure: toTasksError })
      ),
    read,
    watch,
    // Like a watch, it outlasts any number of lost connections.
    rest: (request) =>
      Effect.zipRight(ready, Effect.flatten(checked(() => client.rest(request)))).pipe(
        Effect.retry({ while: isLoss }),
        Effect.mapError(toTasksError)
      ),
    pending: (taskId) => call(() => client.pending({ taskId })),
    content: (hash) => call(() => client.content({ hash })),
    commands: (cwd) => call(() => client.commands({ cwd })),
    models: () => call(() => client.models({})),
    // A query may change something, and has no key.
    query: (name, input) => call(() => client.query({ name, input }), 0)
  })
})

/**
 * `Tasks` on a server. Building it fails if the server cannot be reached or refuses the token. After that it
 * reconnects by itself: a call waits up to 30 seconds for it, and a watch goes on from its cursor.
 */
export const remoteTasks = (
  options: RemoteOptions
): Layer.Layer<Tasks, InvalidRequest | StoreError, WebSocketConstructor> => Layer.scoped(Tasks, make(options))
