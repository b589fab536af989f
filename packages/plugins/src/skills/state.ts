import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

export const Listed = recordKind("skills/listed", Schema.Struct({ digest: Schema.String }))
export const Activated = recordKind("skills/activated", Schema.Struct({ name: Schema.String, args: Schema.String }))

/** Skills whose `paths` have been touched. */
export const Revealed = recordKind("skills/revealed", Schema.Array(Schema.String))

/** The rules in the task's `allow` that skills lent it for this turn. */
const Lent = recordKind("skills/lent", Schema.Array(Schema.String))

export interface SkillState {
  /** The digest of the menu that the model has. */
  readonly menu: string
  /** The newest is last. */
  readonly active: ReadonlyArray<{ readonly name: string; readonly args: string }>
  readonly revealed: ReadonlyArray<string>
  readonly lent: ReadonlyArray<string>
}

export const skillState: Projection<SkillState> = {
  name: "skills",
  version: 2,
  initial: { menu: "", active: [], revealed: [], lent: [] },
  reads: ["Compacted", "Recorded"],
  reduce: (value, { event }) => {
    if (event.type === "Compacted") return { ...value, menu: "" }
    const listed = Listed.match(event)
    if (listed) return { ...value, menu: listed.digest }
    const activated = Activated.match(event)
    if (activated)
      return { ...value, active: [...value.active.filter(({ name }) => name !== activated.name), activated] }
    const revealed = Revealed.match(event)
    if (revealed) return { ...value, revealed: [...value.revealed, ...revealed] }
    const lent = Lent.match(event)
    return lent ? { ...value, lent } : value
  }
}

/** As ordinary allow rules they lose to deny and ask rules, and the mode judges them like any other. */
export const lendRules = (task: Task, rules: ReadonlyArray<string>): Effect.Effect<void> => {
  const { allow = [] } = task.state.config
  const added = rules.filter((rule) => !allow.includes(rule))
  return added.length === 0
    ? Effect.void
    : Effect.zipRight(
        task.record(Lent.make([...task.read(skillState).lent, ...added])),
        task.configure({ allow: [...allow, ...added] })
      )
}

export const takeRulesBack = (task: Task): Effect.Effect<void> => {
  const { lent } = task.read(skillState)
  return lent.length === 0
    ? Effect.void
    : Effect.zipRight(
        task.record(Lent.make([])),
        task.configure({ allow: task.state.config.allow?.filter((rule) => !lent.includes(rule)) })
      )
}
