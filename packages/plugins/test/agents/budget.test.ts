import { expect } from "@effect/vitest"
import { costReport } from "@noeta/protocol/capabilities/reports"
import { runQuery } from "@noeta/protocol/query"
import { textSent } from "@noeta/testkit/harness"
import * as Effect from "effect/Effect"
import { agent, call, childrenOf, delegating, go, harness, test } from "./support.ts"

const glob = call("Glob", { pattern: "*" })
const three = [agent("a"), agent("b"), agent("c")]
const cost = (h, taskId) => Effect.provide(runQuery(costReport, { taskId }), h.context)

test("stops on the cost of the whole tree, and reports it by model", function* () {
  const calls = [agent("a"), agent("b", { model: "other" })]
  const h = yield* harness({ script: delegating(calls, () => ({ text: "ok", costUsd: 0.75 })) })
  const { id, outcome } = yield* go(h, { config: { budget: { maxCostUsd: 1 } } })
  expect(outcome?.error?.code).toBe("max_budget_usd")
  expect(yield* cost(h, id)).toMatchObject({
    tasks: 3,
    costUsd: 1.5,
    byModel: [
      { model: "scripted", calls: 2, costUsd: 0.75 },
      { model: "other", calls: 1, costUsd: 0.75 }
    ]
  })
  expect((yield* h.say(id, "/cost")).answer).toMatch(
    /^Total: \$1\.50, over 3 tasks\n- scripted: \$0\.75; tokens: 200 in, 20 out/
  )
  const fork = yield* h.tasks.create({ fork: { taskId: id } })
  expect((yield* cost(h, fork.id)).costUsd).toBe(0)
})

test("refuses a cost budget on a model with no price, at the start or after a switch", function* () {
  const h = yield* harness({
    model: { model: (id) => ({ priced: id !== "free" }) },
    config: { budget: { maxCostUsd: 1 } },
    script: ["ok"]
  })
  expect((yield* Effect.flip(h.tasks.create({ config: { model: "free" } }))).message).toMatch(/free has no known price/)
  const { id } = yield* h.run("hi")
  yield* h.tasks.configure({ taskId: id, patch: { model: "free" } })
  expect((yield* h.say(id, "again")).outcome?.error?.code).toBe("unpriced_model")
})

test("does not let parallel spawns overshoot", function* () {
  const h = yield* harness({
    config: { budget: { maxSubtasks: 2 } },
    script: delegating([...three, ...three], () => "ok")
  })
  const { id, results } = yield* go(h)
  expect(yield* childrenOf(h, id)).toHaveLength(2)
  expect(results.filter(({ isError }) => isError)).toHaveLength(4)
})

test("counts the steps of children that run side by side", function* () {
  const h = yield* harness({
    config: { budget: { maxSteps: 9 } },
    script: delegating(three, () => ({ calls: [glob] }))
  })
  expect((yield* go(h)).outcome?.error?.code).toBe("max_steps")
  expect(h.requests).toHaveLength(9)
})

test("refuses tool calls past the limit, but lets a task that stays within it finish", function* () {
  const h = yield* harness({ script: delegating([glob, glob, glob], () => "") })
  const over = yield* go(h, { config: { budget: { maxToolCalls: 2 } } })
  expect([over.state.toolCalls, over.outcome?.error?.code]).toEqual([2, "max_tool_calls"])
  expect((yield* go(h, { config: { budget: { maxToolCalls: 3 } } })).answer).toBe("done")
})

test("nests three deep by default", function* () {
  const extensions = { agents: { deep: { description: "d", prompt: "p" } } }
  const h = yield* harness({
    config: { extensions },
    script: delegating([agent("go", { subagent_type: "deep" })], () => "")
  })
  const { id } = yield* go(h)
  expect((yield* cost(h, id)).tasks).toBe(4)
  expect(h.requests.filter((request) => textSent(request).includes("only 3 deep"))).toHaveLength(1)
})
