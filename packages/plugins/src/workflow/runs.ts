import { failed, type Outcome } from "@noeta/protocol/outcome"
import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

/** A step of a `Workflow` call became the child `childId`, or was refused one. */
const Launch = Schema.Struct({
  callId: Schema.String,
  stepId: Schema.String,
  childId: Schema.optional(Schema.String),
  refusal: Schema.optional(Schema.String)
})
export const Launched = recordKind("workflow/launched", Launch)

export type Run = typeof Launch.Type & { readonly outcome?: Outcome }

export const runOf = (launch: typeof Launch.Type): Run =>
  launch.refusal === undefined ? launch : { ...launch, outcome: failed("refused", launch.refusal) }

/** The launched steps of the open `Workflow` calls. */
export const runs: Projection<ReadonlyArray<Run>> = {
  name: "workflow",
  version: 1,
  initial: [],
  reads: ["TaskCreated", "InputTaken", "ToolFinished", "Recorded"],
  reduce: (value, { event }) => {
    const launch = Launched.match(event)
    if (launch) return [...value, runOf(launch)]
    if (value.length === 0) return value
    if (event.type === "TaskCreated") return []
    if (event.type === "ToolFinished") return value.filter(({ callId }) => callId !== event.callId)
    if (event.type !== "InputTaken") return value
    const ended = new Map(
      event.items.flatMap((item) => (item.type === "child_ended" ? [[item.childId, item.outcome]] : []))
    )
    return value.map((run) => {
      const outcome = run.childId && ended.get(run.childId)
      return outcome ? { ...run, outcome } : run
    })
  }
}
