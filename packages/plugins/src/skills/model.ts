import { recordKind } from "@noeta/protocol/record"
import { ConfigPatch } from "@noeta/protocol/task-config"
import type { ProviderApi } from "@noeta/runtime/provider"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { servedModel } from "../agents/model.ts"
import type { Skill } from "./skill.ts"

const Choice = ConfigPatch.pick("model", "effort")
type Choice = typeof Choice.Type

/** The model and effort that skills chose for this turn, and what the task had before. */
const Switched = recordKind("skills/switched", Schema.Struct({ from: Choice, to: Choice }))

const unswitched = { from: {}, to: {} }

export const switched: Projection<{ readonly from: Choice; readonly to: Choice }> = {
  name: "skills/switched",
  version: 1,
  initial: unswitched,
  reads: ["Recorded"],
  reduce: (value, { event }) => Switched.match(event) ?? value
}

/** What the skill asks for, as far as this host serves it. */
export const choiceOf = (provider: ProviderApi, task: Task, { model: named, effort }: Skill): Effect.Effect<Choice> =>
  Effect.map(servedModel(provider, named, task.state.config.model), (model) => ({
    ...(model && { model }),
    ...(effort && { effort })
  }))

export const switchModel = Effect.fnUntraced(function* (provider: ProviderApi, task: Task, skill: Skill) {
  const choice = yield* choiceOf(provider, task, skill)
  if (!choice.model && !choice.effort) return
  const { from, to } = task.read(switched)
  const { model, effort = null } = task.state.config
  yield* task.record(Switched.make({ from: { model, effort, ...from }, to: { ...to, ...choice } }))
  yield* task.configure(choice)
})

/** A value that the person has changed meanwhile stays. */
export const switchBack = (task: Task): Effect.Effect<void> => {
  const { from, to } = task.read(switched)
  if (!to.model && !to.effort) return Effect.void
  const { model, effort } = task.state.config
  return Effect.zipRight(
    task.record(Switched.make(unswitched)),
    task.configure({
      ...(model === to.model && { model: from.model }),
      ...(to.effort && effort === to.effort && { effort: from.effort })
    })
  )
}
