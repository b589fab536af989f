import * as Schema from "effect/Schema"
import type { Recorded, TaskEvent } from "./event.ts"
import { weakMemo } from "./weak-memo.ts"

/** A typed kind of `Recorded` event. */
export interface RecordKind<A> {
  readonly kind: string
  readonly make: (data: A) => Recorded
  /** The event's data if it is of this kind. Data that breaks the schema throws: the log is unreadable. */
  readonly match: (event: TaskEvent) => A | undefined
}

/** Declares a kind of record. Its data is stored as it is, so it must be plain JSON. */
export const recordKind = <A>(kind: `${string}/${string}`, schema: Schema.Schema<A>): RecordKind<A> => {
  let validate: ((data: unknown) => A) | undefined
  // Several projections may read one event.
  const dataOf = weakMemo(({ data }: Recorded) => (validate ??= Schema.validateSync(schema))(data))
  return {
    kind,
    make: (data) => ({ type: "Recorded", kind, data }),
    match: (event) => (event.type === "Recorded" && event.kind === kind ? dataOf(event) : undefined)
  }
}
