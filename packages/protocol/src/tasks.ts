import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"
import type { TasksError } from "./errors.ts"
import type { Envelope } from "./event.ts"
import type { ModelInfo } from "./model.ts"
import type * as Request from "./requests.ts"
import type { TaskFilter, TaskRow } from "./task-row.ts"
import type { Update } from "./update.ts"
import type { PendingRequest } from "./wait.ts"

type Call<A> = Effect.Effect<A, TasksError>

/** The one client API. Every front end only translates to and from it. */
export interface TasksApi {
  readonly create: (request: Request.CreateRequest) => Call<TaskRow>
  /** Has this host run the task's tree, from wherever it stopped. Creating a task or posting to it does so too. */
  readonly open: (taskId: string) => Call<TaskRow>
  /** A message that starts with a command's name, as `/compact`, runs that command. */
  readonly send: (request: Request.SendRequest) => Call<Request.Receipt>
  readonly answer: (request: Request.AnswerRequest) => Call<Request.Receipt>
  readonly signal: (request: Request.SignalRequest) => Call<Request.Receipt>
  readonly configure: (request: Request.ConfigureRequest) => Call<Request.Receipt>
  readonly cancel: (request: Request.CancelRequest) => Call<Request.Receipt>
  readonly label: (request: Request.LabelRequest) => Call<void>
  /** Removes the task and its descendants, and returns their ids. Refused while any of them runs. */
  readonly delete: (taskId: string) => Call<ReadonlyArray<string>>

  readonly get: (taskId: string) => Call<TaskRow>
  readonly list: (filter: TaskFilter) => Call<ReadonlyArray<TaskRow>>
  /** Emits at once, and then whenever a list may have changed, at most twice a second. */
  readonly listChanges: () => Stream.Stream<void, TasksError>
  readonly read: (request: Request.ReadRequest) => Call<ReadonlyArray<Envelope>>
  /** Past events, then live ones: each once, in order. It ends when every task that it follows has ended. */
  readonly watch: (request: Request.WatchRequest) => Stream.Stream<Update, TasksError>
  /** Waits until the task has acted on what was posted to it, and waits or has ended. A fault of its host fails it. */
  readonly rest: (request: Request.RestRequest) => Call<Request.Rest>
  /** What waits for a person in the tree of this task, or in every task. */
  readonly pending: (taskId?: string) => Call<ReadonlyArray<PendingRequest>>
  readonly content: (hash: string) => Call<{ readonly mediaType: string; readonly bytes: Uint8Array }>

  /** The commands on offer in a directory; by default the host's own. */
  readonly commands: (cwd?: string) => Call<ReadonlyArray<Request.CommandInfo>>
  readonly models: () => Call<ReadonlyArray<ModelInfo>>
  /** Prefer the typed `runQuery`. */
  readonly query: (name: string, input: unknown) => Call<unknown>
}

export class Tasks extends Context.Tag("noeta/Tasks")<Tasks, TasksApi>() {}
