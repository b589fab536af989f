import { RewindPreview } from "@noeta/protocol/capabilities/rewind"
import { Queued } from "@noeta/protocol/core-records"
import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import { Checkpoint } from "@noeta/workspace/change-set"
import * as Schema from "effect/Schema"

const { optional } = Schema

/** The workspace was saved, or could not be, before the first change that followed this `Prompted` event. */
export const Snapshotted = recordKind(
  "rewind/snapshotted",
  Schema.Struct({ prompt: Schema.Number, problem: optional(Schema.String) })
)

/** A fork has linked its source's snapshots into its own directory. */
export const Adopted = recordKind("rewind/adopted", Schema.Struct({}))

/** What a path holds. A symbolic link's content is its target. */
const Version = Schema.Struct({ ref: Checkpoint, mode: optional(Schema.Number), link: optional(Schema.Boolean) })
export type Version = typeof Version.Type

const Change = Schema.Struct({ path: Schema.String, before: Schema.NullOr(Version), after: Schema.NullOr(Version) })
export type Change = typeof Change.Type

export const rewindSignal = "rewind"

/** It names no file: the task works those out itself, from its own log or its source's. */
export const Order = Schema.Struct({
  id: Schema.String.pipe(Schema.pattern(/^[\w-]{1,64}$/)),
  from: Schema.String,
  scope: Schema.Literal("conversation", "files", "both", "undo"),
  /** The `Prompted` event to go back to, or the `rewind/begun` event to undo. */
  seq: Schema.Number
})
export type Order = typeof Order.Type

const Intent = Schema.Struct({ order: Order, changes: Schema.Array(Change), warnings: Schema.Array(Schema.String) })
export type Intent = typeof Intent.Type

/** On disk before any file changes. It holds both versions of each, so it can be rolled forward, or undone. */
export const Begun = recordKind("rewind/begun", Intent)

export const Finished = recordKind(
  "rewind/finished",
  Schema.Struct({
    id: Schema.String,
    ...RewindPreview.fields,
    dryRun: optional(Schema.Boolean),
    problem: optional(Schema.String)
  })
)

export interface RewindState {
  /** Messages from the inbox that have not reached the model. Those that a task queues for itself are no prompts. */
  readonly unprompted: ReadonlyArray<string>
  /** The `Prompted` event of a command that answers by itself, while its turn is open; otherwise 0. */
  readonly command: number
  /** The latest prompt, and the latest that has a snapshot; 0 for none. */
  readonly prompt: number
  readonly snapshotted: number
  readonly forkedFrom: string | null
  readonly mustAdopt: boolean
  readonly orders: ReadonlyArray<Order>
  readonly begun: Intent | null
}

const isOrder = (data: unknown): data is Order => Schema.is(Order)(data)

export const rewindState: Projection<RewindState> = {
  name: "rewind",
  version: 1,
  initial: {
    unprompted: [],
    command: 0,
    prompt: 0,
    snapshotted: 0,
    forkedFrom: null,
    mustAdopt: false,
    orders: [],
    begun: null
  },
  reads: ["TaskCreated", "InputTaken", "Prompted", "TurnEnded", "Recorded"],
  reduce: (state, { seq, event }) => {
    switch (event.type) {
      case "TaskCreated": {
        const { prompt, snapshotted } = state
        const forkedFrom = event.forkedFrom ?? null
        return { ...rewindState.initial, prompt, snapshotted, forkedFrom, mustAdopt: snapshotted > 0 }
      }
      case "InputTaken": {
        const ids = event.items.flatMap((item) => (item.type === "message" ? [item.id] : []))
        const orders = event.items.flatMap((item) =>
          item.type === "signal" && item.name === rewindSignal && isOrder(item.data) ? [item.data] : []
        )
        return { ...state, unprompted: [...state.unprompted, ...ids], orders: [...state.orders, ...orders] }
      }
      case "Prompted": {
        const unprompted = state.unprompted.filter((id) => id !== event.messageId)
        if (unprompted.length === state.unprompted.length) return state
        return {
          ...state,
          unprompted,
          ...(event.content?.length === 0 ? { command: seq } : { prompt: seq, command: 0 })
        }
      }
      case "TurnEnded":
        return state.command ? { ...state, command: 0 } : state
      case "Recorded": {
        // A command that queues work, as /loop does, is a prompt after all.
        if (state.command && Queued.match(event)) return { ...state, prompt: state.command, command: 0 }
        if (!event.kind.startsWith("rewind/")) return state
        const finished = Finished.match(event)
        if (finished) return { ...state, begun: null, orders: state.orders.filter(({ id }) => id !== finished.id) }
        return {
          ...state,
          snapshotted: Snapshotted.match(event)?.prompt ?? state.snapshotted,
          mustAdopt: state.mustAdopt && !Adopted.match(event),
          begun: Begun.match(event) ?? state.begun
        }
      }
      default:
        return state
    }
  }
}
