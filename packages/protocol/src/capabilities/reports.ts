import * as Schema from "effect/Schema"
import { Usage } from "../model.ts"
import { defineQuery } from "../query.ts"
import { TaskConfig } from "../task-config.ts"
import { count, dollars } from "../views/format.ts"

const OfTask = Schema.Struct({ taskId: Schema.String })

export const ContextCategory = Schema.Struct({
  name: Schema.Literal(
    "System prompt",
    "Tools",
    "MCP tools",
    "Instructions and notes",
    "Your messages",
    "Replies",
    "Tool results"
  ),
  tokens: Schema.Number
})
export type ContextCategory = typeof ContextCategory.Type

/** What fills a task's next request, in tokens. The categories are estimates, scaled to add up to about `total`. */
export const ContextReport = Schema.Struct({
  model: Schema.String,
  window: Schema.Number,
  /** The size at which the conversation is compacted. */
  threshold: Schema.Number,
  total: Schema.Number,
  categories: Schema.Array(ContextCategory)
})
export type ContextReport = typeof ContextReport.Type

export const contextReport = defineQuery("reports/context", OfTask, ContextReport)

/** What a new task would start with, before its first message. No task is created. */
export const firstContextReport = defineQuery(
  "reports/first-context",
  Schema.Struct({ agent: Schema.String, config: TaskConfig }),
  ContextReport
)

/** `priced` is false when the model's price is unknown, so that its cost counts as 0. */
export const ModelCost = Schema.Struct({
  model: Schema.String,
  calls: Schema.Number,
  usage: Usage,
  costUsd: Schema.Number,
  priced: Schema.Boolean
})
export type ModelCost = typeof ModelCost.Type

/** What a task and its descendants have spent, summaries and other side calls included. */
export const CostReport = Schema.Struct({
  tasks: Schema.Number,
  costUsd: Schema.Number,
  usage: Usage,
  byModel: Schema.Array(ModelCost)
})
export type CostReport = typeof CostReport.Type

export const costReport = defineQuery("reports/cost", OfTask, CostReport)

/** `seq` is the request's `ModelCalled` event. `matches` says whether `body` has the digest that was recorded there. */
export const RequestReport = Schema.Struct({ seq: Schema.Number, body: Schema.String, matches: Schema.Boolean })
export type RequestReport = typeof RequestReport.Type

/** Exactly what the model was sent in a task's `n`th request, counted from 1, rebuilt from the log. */
export const requestReport = defineQuery(
  "reports/request",
  Schema.Struct({ taskId: Schema.String, n: Schema.Int.pipe(Schema.positive()) }),
  RequestReport
)

export const describeContext = ({ model, window, threshold, total, categories }: ContextReport): string =>
  [
    `${model}: ${count(total)} of ${count(window)} tokens (${Math.round((100 * total) / window)}%); compacts at ${count(threshold)}`,
    ...categories.map(({ name, tokens }) => `- ${name}: ${count(tokens)}`)
  ].join("\n")

export const describeCost = ({ tasks, costUsd, byModel }: CostReport): string =>
  [
    `Total: ${dollars(costUsd)}${tasks > 1 ? `, over ${tasks} tasks` : ""}`,
    ...byModel.map(
      ({ model, usage, costUsd, priced }) =>
        `- ${model}: ${priced ? dollars(costUsd) : "price unknown"}; tokens: ${count(usage.input)} in, ${count(usage.output)} out, ${count(usage.cacheRead ?? 0)} cache read, ${count(usage.cacheWrite ?? 0)} cache write`
    )
  ].join("\n")
