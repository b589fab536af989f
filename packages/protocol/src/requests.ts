import * as Schema from "effect/Schema"
import { Envelope } from "./event.ts"
import { Answer, MessageItem } from "./inbox.ts"
import { TextBlock } from "./message.ts"
import { ConfigPatch } from "./task-config.ts"
import { TaskRow } from "./task-row.ts"

const { optional } = Schema
const taskId = Schema.String
/** A request that is repeated with the same key acts once. */
const key = optional(Schema.String)

/** The id of a message that was sent with a key. The prefix keeps it from the place of a child's result or an answer. */
export const messageIdOf = (key: string): string => `client:${key}`

/** `data` is base64. */
export const ImageInput = Schema.Struct({
  type: Schema.Literal("image"),
  mediaType: Schema.String,
  data: Schema.String
})
export type ImageInput = typeof ImageInput.Type

export const Input = Schema.Union(Schema.String, Schema.Array(Schema.Union(TextBlock, ImageInput)))
export type Input = typeof Input.Type

export const CreateRequest = Schema.Struct({
  id: optional(Schema.String),
  agent: optional(Schema.String),
  config: optional(ConfigPatch),
  input: optional(Input),
  source: MessageItem.fields.source,
  queue: optional(Schema.NonEmptyTrimmedString),
  /** Start from another task's conversation and config, up to and including event `through`. */
  fork: optional(Schema.Struct({ taskId, through: optional(Schema.Positive) })),
  key
})
export type CreateRequest = typeof CreateRequest.Type

export const SendRequest = Schema.Struct({
  taskId,
  input: Input,
  when: MessageItem.fields.when,
  source: MessageItem.fields.source,
  key
})
export type SendRequest = typeof SendRequest.Type

export const AnswerRequest = Schema.Struct({ taskId, requestId: Schema.String, answer: Answer })
export type AnswerRequest = typeof AnswerRequest.Type

export const SignalRequest = Schema.Struct({ taskId, name: Schema.String, data: optional(Schema.Unknown), key })
export type SignalRequest = typeof SignalRequest.Type

export const ConfigureRequest = Schema.Struct({ taskId, patch: ConfigPatch, key })
export type ConfigureRequest = typeof ConfigureRequest.Type

export const CancelRequest = Schema.Struct({
  taskId,
  /** `turn` stops the open turn only. The default ends the task. */
  scope: optional(Schema.Literal("turn", "task")),
  reason: optional(Schema.String),
  cascade: optional(Schema.Boolean),
  key
})
export type CancelRequest = typeof CancelRequest.Type

export const LabelRequest = Schema.Struct({
  taskId,
  title: optional(Schema.String),
  archived: optional(Schema.Boolean)
})
export type LabelRequest = typeof LabelRequest.Type

export const ReadRequest = Schema.Struct({ taskId, after: optional(Schema.Number), limit: optional(Schema.Number) })
export type ReadRequest = typeof ReadRequest.Type

/** The last event seen of each task. A task that it leaves out is read from its start. */
export const Cursor = Schema.Record({ key: Schema.String, value: Schema.Number })
export type Cursor = typeof Cursor.Type

export const WatchRequest = Schema.Struct({
  taskId,
  after: optional(Cursor),
  /** Follow the task's descendants too. */
  tree: optional(Schema.Boolean),
  deltas: optional(Schema.Boolean),
  /** The types of event to deliver. By default all. */
  only: optional(Schema.Array(Schema.String))
})
export type WatchRequest = typeof WatchRequest.Type

/** The item is durable. It has been acted on once an `InputTaken` has `through >= inboxSeq`. */
export const Receipt = Schema.Struct({ inboxSeq: Schema.Number })
export type Receipt = typeof Receipt.Type

/** A task with a background job looks the same before and after a post, so pass the post's `receipt`. */
export const RestRequest = Schema.Struct({ taskId, receipt: optional(Receipt) })
export type RestRequest = typeof RestRequest.Type

/** `events` are the last of the log, up to `row.lastSeq`, as far as the host had them at hand. There may be none. */
export const Rest = Schema.Struct({ row: TaskRow, events: Schema.Array(Envelope) })
export type Rest = typeof Rest.Type

export const CommandInfo = Schema.Struct({
  name: Schema.String,
  description: Schema.String,
  argumentHint: optional(Schema.String),
  /** It prints its output and calls no model. */
  local: optional(Schema.Boolean),
  /** It runs a skill. */
  skill: optional(Schema.Boolean)
})
export type CommandInfo = typeof CommandInfo.Type
