import type { SqlError } from "@effect/sql/SqlError"
import { type Envelope, eventVersion } from "@noeta/protocol/event"
import * as Effect from "effect/Effect"
import type { Dialect, Run } from "./database.ts"

/** By their number of rows. */
const inserts: Array<string> = []

export const insertEvents = (
  run: Run,
  dialect: Dialect,
  task: number,
  events: ReadonlyArray<Envelope>,
  start = 0
): Effect.Effect<unknown, SqlError> => {
  const rows = events.slice(start, start + dialect.rowsPerInsert)
  if (rows.length === 0) return Effect.void
  const values: Array<unknown> = []
  for (const { seq, at, event } of rows) values.push(task, seq, at, eventVersion, JSON.stringify(event))
  inserts[rows.length] ??=
    `INSERT INTO noeta_events (task, seq, at, version, body) VALUES ${rows.map(() => "(?, ?, ?, ?, ?)").join()}`
  const insert = run(inserts[rows.length]!, values)
  const next = start + rows.length
  return next < events.length ? Effect.flatMap(insert, () => insertEvents(run, dialect, task, events, next)) : insert
}
