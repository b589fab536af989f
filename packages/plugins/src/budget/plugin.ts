import { InvalidRequest } from "@noeta/protocol/errors"
import type { Budget } from "@noeta/protocol/task-config"
import { EventLog } from "@noeta/runtime/event-log"
import type { Verdict } from "@noeta/runtime/guards"
import { type Draft, type Plugin, type Plugins, pluginLayer } from "@noeta/runtime/plugin"
import { Provider } from "@noeta/runtime/provider"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { makeAdmissions } from "./admissions.ts"

const defaultMaxDepth = 3

const unpriced = (model: string): string =>
  `a cost budget cannot be kept, because ${model} has no known price: add its prices to the models file, or drop the budget`

const spent = (limit: number, what: string): string => `The budget of ${limit} ${what} is used up.`

const deny = (reason: string): Verdict => ({ type: "deny", reason })

const limitsSteps = (budget: Budget): boolean =>
  budget.maxCostUsd !== undefined || budget.maxSteps !== undefined || budget.maxToolCalls !== undefined

const make = Effect.gen(function* () {
  const log = yield* EventLog
  const provider = yield* Provider
  const admissions = makeAdmissions()
  // The task's own latest step must be in the sums.
  const totals = (task: Task): ReturnType<typeof log.totals> =>
    Effect.zipRight(task.flush, log.totals(task.state.rootId))

  const requirePrices = Effect.fnUntraced(function* (draft: Draft) {
    // A model that cannot be resolved fails the first turn, with the provider's own reason.
    const model = yield* Effect.orElseSucceed(provider.resolve(draft.config.model), () => undefined)
    return model?.priced === false ? yield* new InvalidRequest({ message: unpriced(model.id) }) : draft
  })

  const admitStep = Effect.fnUntraced(function* (task: Task, { maxCostUsd, maxSteps, maxToolCalls }: Budget) {
    const { rootId, model, turn } = task.state
    const { costUsd, steps, toolCalls } = yield* totals(task)
    if (maxCostUsd !== undefined && model && !model.priced) {
      return yield* new TurnFailure({ code: "unpriced_model", message: unpriced(model.id) })
    }
    if (maxCostUsd !== undefined && costUsd >= maxCostUsd) {
      const message = `The budget of $${maxCostUsd} is used up: the task and its sub-agents cost $${costUsd.toFixed(4)}.`
      return yield* new TurnFailure({ code: "max_budget_usd", message })
    }
    if (maxToolCalls !== undefined && admissions.used(rootId, "toolCalls", toolCalls) > maxToolCalls) {
      return yield* new TurnFailure({ code: "max_tool_calls", message: spent(maxToolCalls, "tool calls") })
    }
    // A repeated attempt belongs to a step that was already let through.
    if (maxSteps === undefined || turn?.attempts) return
    if (admissions.used(rootId, "steps", steps) >= maxSteps) {
      return yield* new TurnFailure({ code: "max_steps", message: spent(maxSteps, "model calls") })
    }
    admissions.add(rootId, "steps", steps)
  })

  const admitSpawn = Effect.fnUntraced(function* (task: Task) {
    const { rootId, parent, config } = task.state
    const { maxDepth = defaultMaxDepth, maxSubtasks } = config.budget ?? {}
    if ((parent?.depth ?? 0) >= maxDepth) return deny(`Sub-agents may nest only ${maxDepth} deep. Do this yourself.`)
    if (maxSubtasks === undefined) return undefined
    const stored = (yield* totals(task)).tasks - 1
    if (admissions.used(rootId, "subtasks", stored) >= maxSubtasks) return deny(spent(maxSubtasks, "sub-agents"))
    admissions.add(rootId, "subtasks", stored)
    return undefined
  })

  // A refused call counts too, which is what ends the turn at its next step.
  const admitCall = (task: Task, limit: number): Effect.Effect<Verdict | undefined, unknown> =>
    Effect.map(totals(task), ({ toolCalls }) =>
      admissions.add(task.state.rootId, "toolCalls", toolCalls) > limit ? deny(spent(limit, "tool calls")) : undefined
    )

  return {
    name: "budget",
    // After the agent has chosen the model and other guards have had their say, but before compaction spends anything.
    order: 90,

    onCreate: (draft) => (draft.config.budget?.maxCostUsd === undefined ? Effect.succeed(draft) : requirePrices(draft)),

    beforeModel: (task) => {
      const { budget } = task.state.config
      return budget && limitsSteps(budget) ? admitStep(task, budget) : Effect.void
    },

    guard: (task, action) => {
      if (action.type === "spawn") return admitSpawn(task)
      const limit = task.state.config.budget?.maxToolCalls
      const counts =
        limit !== undefined &&
        action.type === "tool" &&
        !action.again &&
        task.state.calls.some(({ call }) => call.id === action.callId)
      return counts ? admitCall(task, limit) : Effect.succeed(undefined)
    }
  } satisfies Plugin
})

/** Holds a whole task tree to `config.budget`. */
export const budgetPlugin: Layer.Layer<never, never, Plugins | EventLog | Provider> = pluginLayer(make)
