import * as Rpc from "@effect/rpc/Rpc"
import * as RpcGroup from "@effect/rpc/RpcGroup"
import * as Schema from "effect/Schema"
import { Conflict, InvalidRequest, StoreError, TaskNotFound } from "./errors.ts"
import { Envelope } from "./event.ts"
import { ModelInfo } from "./model.ts"
import * as Request from "./requests.ts"
import { TaskFilter, TaskRow } from "./task-row.ts"
import { Update } from "./update.ts"
import { PendingRequest } from "./wait.ts"

const { optional, String: Text, Struct } = Schema
const error = Schema.Union(TaskNotFound, Conflict, InvalidRequest, StoreError)
const OfTask = Struct({ taskId: Text })
const success = Request.Receipt

/** `Tasks` on the wire. A server carries it on the WebSocket `/rpc`, one JSON message to a frame. */
export const TasksRpc = RpcGroup.make(
  Rpc.make("create", { payload: Request.CreateRequest, success: TaskRow, error }),
  Rpc.make("open", { payload: OfTask, success: TaskRow, error }),
  Rpc.make("send", { payload: Request.SendRequest, success, error }),
  Rpc.make("answer", { payload: Request.AnswerRequest, success, error }),
  Rpc.make("signal", { payload: Request.SignalRequest, success, error }),
  Rpc.make("configure", { payload: Request.ConfigureRequest, success, error }),
  Rpc.make("cancel", { payload: Request.CancelRequest, success, error }),
  Rpc.make("label", { payload: Request.LabelRequest, error }),
  Rpc.make("delete", { payload: OfTask, success: Schema.Array(Text), error }),
  Rpc.make("get", { payload: OfTask, success: TaskRow, error }),
  Rpc.make("list", { payload: TaskFilter, success: Schema.Array(TaskRow), error }),
  Rpc.make("listChanges", { payload: {}, success: Schema.Null, error, stream: true }),
  Rpc.make("read", { payload: Request.ReadRequest, success: Schema.Array(Envelope), error }),
  Rpc.make("watch", { payload: Request.WatchRequest, success: Update, error, stream: true }),
  Rpc.make("rest", { payload: Request.RestRequest, success: Request.Rest, error }),
  Rpc.make("pending", { payload: { taskId: optional(Text) }, success: Schema.Array(PendingRequest), error }),
  Rpc.make("content", {
    payload: { hash: Text },
    success: Struct({ mediaType: Text, bytes: Schema.Uint8ArrayFromBase64 }),
    error
  }),
  Rpc.make("commands", { payload: { cwd: optional(Text) }, success: Schema.Array(Request.CommandInfo), error }),
  Rpc.make("models", { payload: {}, success: Schema.Array(ModelInfo), error }),
  Rpc.make("query", { payload: { name: Text, input: Schema.Unknown }, success: Schema.Unknown, error })
)
