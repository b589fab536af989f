import { expect, it } from "@effect/vitest"
import { makeHarness } from "@noeta/testkit/harness"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { pluginLayer } from "../src/plugin.ts"
import { defineTool } from "../src/tool.ts"

const tool = (name, run = (_task): Effect.Effect<unknown, any> => Effect.void) =>
  defineTool({
    name,
    description: name,
    input: Schema.Struct({}),
    run: (_, { task }) => Effect.as(run(task), { content: "ran" })
  })
const call = (name) => ({ calls: [{ name, input: {} }] })
const offers = ({ requests }) => requests.map(({ tools }) => tools.map(({ name }) => name).join())

it.scopedLive("asks for steady tools again only in a new turn or under a new config", () =>
  Effect.gen(function* () {
    let asked = 0
    const [idle, extra] = [tool("Idle"), tool("Extra")]
    const change = tool("Change", (task) =>
      task.configure({ effort: "high", restrictions: { removedTools: ["Idle"] } })
    )
    const h = yield* makeHarness({
      script: [call("Idle"), call("Change"), call("Idle"), "done", "again"],
      plugins: pluginLayer({
        name: "steady",
        steadyTools: true,
        // The claim is kept, so that the next turn has the very same config.
        reconcile: (task) => task.background("job", Effect.never),
        tools: ({ state }) => (asked++, Effect.succeed([change, idle, ...(state.config.effort ? [extra] : [])]))
      })
    })
    const { id, results } = yield* h.run("go")
    expect([asked, ...results.map(({ isError }) => isError)]).toEqual([2, false, false, true])
    yield* h.say(id, "more")
    expect([asked, ...offers(h)]).toEqual([3, "Change,Idle", "Change,Idle", ...Array(3).fill("Change,Extra")])
  })
)

it.scopedLive("sees at the next step that other tools have changed", () =>
  Effect.gen(function* () {
    let tools = [tool("Add", () => Effect.sync(() => (tools = [tool("Added")])))]
    const h = yield* makeHarness({
      script: [call("Add"), call("Added"), "done"],
      plugins: Layer.merge(
        pluginLayer({ name: "a", tools: [tool("Fixed")] }),
        pluginLayer({ name: "b", tools: () => Effect.succeed(tools) })
      )
    })
    expect((yield* h.run("go")).results.map(({ text }) => text)).toEqual(["ran", "ran"])
    expect(offers(h)).toEqual(["Add,Fixed", "Added,Fixed", "Added,Fixed"])
  })
)
