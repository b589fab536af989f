import { StoreError } from "@noeta/protocol/errors"
import { eventVersion } from "@noeta/protocol/event"
import type { TaskRow } from "@noeta/protocol/task-row"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

export interface StoredTask {
  readonly num: number
  readonly id: string
  readonly root_id: string
  readonly parent_id: string | null
  readonly agent: string
  readonly queue: string
  readonly cwd: string
  readonly title: string | null
  readonly archived: number
  readonly status: TaskRow["status"]
  readonly created_at: number
  readonly updated_at: number
  readonly last_seq: number
  readonly inbox_seq: number
  readonly waiting_on: NonNullable<TaskRow["waitingOn"]> | null
  readonly end_status: NonNullable<TaskRow["endStatus"]> | null
  readonly due_at: number | null
  readonly pending: string | null
  readonly cost_usd: number
  readonly steps: number
  readonly tool_calls: number
  readonly epoch: number
  /** How many claims in a row ended without bringing the task to rest. */
  readonly stalls: number
}

export const taskRowOf = (task: StoredTask): TaskRow => ({
  id: task.id,
  rootId: task.root_id,
  ...(task.parent_id !== null && { parentId: task.parent_id }),
  agent: task.agent,
  queue: task.queue,
  cwd: task.cwd,
  ...(task.title !== null && { title: task.title }),
  archived: task.archived === 1,
  status: task.status,
  lastSeq: task.last_seq,
  createdAt: task.created_at,
  updatedAt: task.updated_at,
  ...(task.waiting_on !== null && { waitingOn: task.waiting_on }),
  ...(task.end_status !== null && { endStatus: task.end_status }),
  ...(task.due_at !== null && { dueAt: task.due_at }),
  pending: task.pending === null ? [] : JSON.parse(task.pending),
  costUsd: task.cost_usd,
  steps: task.steps,
  toolCalls: task.tool_calls
})

/** What a search compares. SQLite's own `lower` knows only ASCII. */
export const fold = (title: string): string => title.normalize().toUpperCase()

/** An event or an inbox item. */
export interface StoredBody {
  readonly seq: number
  readonly version: number
  readonly body: string
}

type BodiesDecoder<A> = <Row extends StoredBody, B>(
  taskId: string,
  rows: ReadonlyArray<Row>,
  make: (row: Row, value: A) => B
) => Effect.Effect<Array<B>, StoreError>

const parsed = (body: string): unknown => {
  try {
    return JSON.parse(body)
  } catch {
    return undefined
  }
}

/** Checks bodies against their schema but keeps them as written, so that a replay sees the keys in their first order. */
export const bodiesDecoder = <A>(schema: Schema.Schema<A>, noun: string): BodiesDecoder<A> => {
  let isValid: ((value: unknown) => value is A) | undefined
  return (taskId, rows, make) => {
    const refuse = ({ seq }: StoredBody, reason: StoreError["reason"], fault: string): StoreError =>
      new StoreError({ reason, message: `${noun} ${seq} of task ${taskId} ${fault}` })
    const results: Array<ReturnType<typeof make>> = []
    for (const row of rows) {
      if (row.version > eventVersion) {
        return refuse(row, "newer_version", "was written by a newer Noeta. Upgrade Noeta to read it")
      }
      const value = parsed(row.body)
      isValid ??= Schema.is(schema)
      if (!isValid(value)) return refuse(row, "corrupt", "is damaged in the store")
      results.push(make(row, value))
    }
    return Effect.succeed(results)
  }
}
