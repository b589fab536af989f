import type { CostReport, ModelCost } from "@noeta/protocol/capabilities/reports"
import { Spent } from "@noeta/protocol/core-records"
import { addUsage, noUsage } from "@noeta/protocol/model"
import type { Projection } from "@noeta/runtime/state"

export interface Spending {
  /** The model that replies come from. */
  readonly current: { readonly model: string; readonly priced: boolean }
  readonly byModel: ReadonlyArray<ModelCost>
}

const addCost = (costs: ReadonlyArray<ModelCost>, cost: ModelCost): ReadonlyArray<ModelCost> => {
  const index = costs.findIndex(({ model }) => model === cost.model)
  const earlier = costs[index]
  if (!earlier) return [...costs, cost]
  return costs.with(index, {
    model: cost.model,
    calls: earlier.calls + cost.calls,
    usage: addUsage(earlier.usage, cost.usage),
    costUsd: earlier.costUsd + cost.costUsd,
    priced: earlier.priced || cost.priced
  })
}

/** What one task has spent. */
export const spending: Projection<Spending> = {
  name: "reports",
  version: 1,
  initial: { current: { model: "", priced: false }, byModel: [] },
  reads: ["TaskCreated", "Primed", "ModelReplied", "Recorded"],
  reduce: (value, { event }) => {
    // A fork has not paid for the history that it copied.
    if (event.type === "TaskCreated") return { ...value, byModel: [] }
    if (event.type === "Primed" && event.model) {
      return { ...value, current: { model: event.model.id, priced: event.model.priced } }
    }
    const aside = Spent.match(event)
    const spent = event.type === "ModelReplied" ? event : aside
    if (!spent) return value
    const { usage, costUsd = 0 } = spent
    const model = aside?.model ?? value.current.model
    const priced = costUsd > 0 || (model === value.current.model && value.current.priced)
    return { current: value.current, byModel: addCost(value.byModel, { model, calls: 1, usage, costUsd, priced }) }
  }
}

export const costOf = (tasks: ReadonlyArray<Spending>): CostReport => {
  const byModel = tasks.flatMap((task) => task.byModel).reduce(addCost, [])
  return {
    tasks: tasks.length,
    costUsd: byModel.reduce((sum, { costUsd }) => sum + costUsd, 0),
    usage: byModel.reduce((sum, { usage }) => addUsage(sum, usage), noUsage),
    byModel
  }
}
