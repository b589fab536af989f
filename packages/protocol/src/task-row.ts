import * as Schema from "effect/Schema"
import { Outcome } from "./outcome.ts"
import { PendingRequest, WaitingOn } from "./wait.ts"

const { optional } = Schema

export const TaskStatus = Schema.Literal("ready", "running", "waiting", "ended")
export type TaskStatus = typeof TaskStatus.Type

/** The part of a row that each commit derives from the task's state. */
export const TaskSummary = Schema.Struct({
  waitingOn: optional(WaitingOn),
  endStatus: optional(Outcome.fields.status),
  /** When the next timer fires. */
  dueAt: optional(Schema.Number),
  pending: Schema.Array(PendingRequest),
  /** These count the task alone, without its children. */
  costUsd: Schema.Number,
  steps: Schema.Number,
  toolCalls: Schema.Number
})
export type TaskSummary = typeof TaskSummary.Type

export const TaskRow = Schema.Struct({
  id: Schema.String,
  rootId: Schema.String,
  parentId: optional(Schema.String),
  agent: Schema.String,
  queue: Schema.String,
  /** The directory in which the task started. */
  cwd: Schema.String,
  title: optional(Schema.String),
  archived: Schema.Boolean,
  /** A task that waits while a background job keeps its claim is `running`, with `waitingOn` set. */
  status: TaskStatus,
  lastSeq: Schema.Number,
  createdAt: Schema.Number,
  updatedAt: Schema.Number,
  ...TaskSummary.fields
})
export type TaskRow = typeof TaskRow.Type

/** The most rows that one list gives, and so the most tasks of a tree that a client follows. */
export const maxListed = 10_000

/** Rows come most recently updated first, 100 at a time unless `limit` says otherwise. */
export const TaskFilter = Schema.Struct({
  rootId: optional(Schema.String),
  /** `null` selects root tasks. */
  parentId: optional(Schema.NullOr(Schema.String)),
  status: optional(TaskStatus),
  agent: optional(Schema.String),
  cwd: optional(Schema.String),
  archived: optional(Schema.Boolean),
  /** Only tasks that wait for a person. */
  pending: optional(Schema.Boolean),
  /** Text that the title holds, in any letter case. */
  search: optional(Schema.String),
  /** The last row of the page before. */
  before: optional(Schema.Struct({ updatedAt: Schema.Number, id: Schema.String })),
  limit: optional(Schema.Int.pipe(Schema.between(1, maxListed)))
})
export type TaskFilter = typeof TaskFilter.Type

/** It has had no message, as when an editor opens a session and nobody types. Nobody wants to go back to it. */
export const isUnused = ({ title, steps, status }: TaskRow): boolean => !title && steps === 0 && status === "waiting"
