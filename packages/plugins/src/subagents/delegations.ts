import type { Outcome } from "@noeta/protocol/outcome"
import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { Worktree } from "./worktree.ts"

const Delegation = Schema.Struct({
  childId: Schema.String,
  callId: Schema.String,
  description: Schema.String,
  background: Schema.Boolean,
  worktree: Schema.optional(Worktree)
})
export type Delegation = typeof Delegation.Type

/** Something is left to do when this child ends: its result must be announced, or its worktree released. */
export const Delegated = recordKind("subagents/delegated", Delegation)

export const Settled = recordKind("subagents/settled", Schema.Struct({ childId: Schema.String }))

type Unsettled = Readonly<Record<string, Delegation & { readonly outcome?: Outcome }>>

/** By child id. `outcome` is set once the child has ended. */
export const unsettled: Projection<Unsettled> = {
  name: "subagents",
  version: 1,
  initial: {},
  reads: ["TaskCreated", "InputTaken", "Recorded"],
  reduce: (value, { event }) => {
    // A fork does not take its source's children along.
    if (event.type === "TaskCreated") return unsettled.initial
    if (event.type === "InputTaken") {
      return event.items.reduce(
        (all, item) =>
          item.type === "child_ended"
            ? Record.modify(all, item.childId, (delegation) => ({ ...delegation, outcome: item.outcome }))
            : all,
        value
      )
    }
    const delegated = Delegated.match(event)
    if (delegated) return { ...value, [delegated.childId]: delegated }
    const settled = Settled.match(event)
    return settled ? Record.remove(value, settled.childId) : value
  }
}
