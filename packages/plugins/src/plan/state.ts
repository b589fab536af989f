import { Configured } from "@noeta/protocol/core-records"
import type { TaskEvent } from "@noeta/protocol/event"
import { PlanProposal } from "@noeta/protocol/questions"
import { recordKind } from "@noeta/protocol/record"
import type { ConfigPatch, PermissionMode } from "@noeta/protocol/task-config"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

/** The model was told that plan mode is on, with this plan file, or with `null` that it is off. */
export const Announced = recordKind("plan/announced", Schema.Struct({ file: Schema.NullOr(Schema.String) }))

/** The person approved the latest proposal. */
export const Approved = recordKind("plan/approved", Schema.Struct({}))

export interface Planning {
  /** The latest mode other than `plan`, to which an approval returns unless it names another. */
  readonly workingMode: PermissionMode
  readonly announced: string | null
  readonly proposed?: string | undefined
  readonly approved?: string | undefined
}

const patchesOf = (event: TaskEvent): ReadonlyArray<ConfigPatch | undefined> => {
  if (event.type === "TaskCreated") return [event.config]
  if (event.type === "InputTaken")
    return event.items.map((item) => (item.type === "configure" ? item.patch : undefined))
  return [Configured.match(event)]
}

export const planning: Projection<Planning> = {
  name: "plan",
  version: 1,
  initial: { workingMode: "default", announced: null },
  reads: ["TaskCreated", "InputTaken", "ToolParked", "Recorded"],
  reduce: (value, { event }) => {
    if (event.type === "ToolParked" && event.wait.on === "question" && event.wait.form === "plan") {
      return { ...value, proposed: Schema.validateSync(PlanProposal)(event.wait.detail).plan }
    }
    if (Approved.match(event)) return { workingMode: value.workingMode, announced: null, approved: value.proposed }
    const announced = Announced.match(event)
    if (announced) return { ...value, announced: announced.file }
    const mode = patchesOf(event).findLast(
      (patch) => patch?.permissionMode && patch.permissionMode !== "plan"
    )?.permissionMode
    return mode && mode !== value.workingMode ? { ...value, workingMode: mode } : value
  }
}
