import type { Message } from "@noeta/protocol/message"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Chunk from "effect/Chunk"
import type { Snapshot } from "./event-log.ts"
import { foldVersion } from "./fold.ts"
import type { Plugin } from "./plugin.ts"
import type { Projection, TaskState } from "./state.ts"

/** The projections of a set of plugins, and a version that changes whenever their fold would. */
export interface Folding {
  readonly projections: ReadonlyArray<Projection<unknown>>
  readonly version: string
}

export const foldingOf = weakMemo((plugins: ReadonlyArray<Plugin>): Folding => {
  const projections = [...new Set(plugins.flatMap((plugin) => plugin.projections ?? []))]
  const version = [foldVersion, ...projections.map((each) => `${each.name}@${each.version}`).toSorted()].join()
  return { projections, version }
})

export const toSnapshot = (state: TaskState, version: string): Snapshot => ({
  seq: state.seq,
  version,
  body: JSON.stringify({ ...state, messages: Chunk.toReadonlyArray(state.messages) })
})

/** A snapshot is only a cache of our own fold, so it skips Schema. */
export const fromSnapshot = ({ body }: Snapshot): TaskState => {
  const state: Omit<TaskState, "messages"> & { readonly messages: Array<Message> } = JSON.parse(body)
  return { ...state, messages: Chunk.unsafeFromArray(state.messages) }
}

/** The gap between snapshots grows with the state, which keeps their total cost linear in the log's length. */
export const snapshotIsDue = (state: TaskState, lastSnapshotSeq: number, every: number, resting: boolean): boolean =>
  every > 0 && state.seq - lastSnapshotSeq >= Math.max(every, state.messages.length / 5) * (resting ? 1 : 20)
