import { isReady } from "@noeta/runtime/eager"
import { pluginLayer } from "@noeta/runtime/plugin"
import { stacked } from "@noeta/runtime/stacked"
import type { Task } from "@noeta/runtime/task"
import { defineTool, type Tool } from "@noeta/runtime/tool"
import { toolsOf } from "@noeta/runtime/tools"
import { builtIn } from "@noeta/sdk/built-in"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { expect, it } from "vitest"
import { call, start } from "./context/support.ts"

const probe = defineTool({
  name: "Probe",
  description: "Probes",
  input: Schema.Struct({ look: Schema.optional(Schema.Boolean) }),
  readOnly: ({ look }) => look === true,
  run: () => Effect.succeed({ content: "probed" })
})

const ready = <A>(effect: Effect.Effect<A, unknown>): A => {
  if (!isReady(effect)) throw new Error("the hook needs the fiber")
  return effect.value
}

/** Every list of tools that the hooks give on the way from `all` to the model. */
const listsOf = (task: Task, all: ReadonlyArray<Tool>) => {
  let offered = all
  return [
    ...task.plugins.filter(({ tools }) => tools).map((plugin) => ready(toolsOf(task, plugin.tools))),
    ...task.plugins.filter(({ offer }) => offer).map(({ offer }) => (offered = ready(offer!(task, offered))))
  ]
}

it("gives ready values and the same lists of tools while nothing changes", () =>
  Effect.gen(function* () {
    const seen: Array<ReturnType<typeof listsOf>> = []
    let all: ReadonlyArray<Tool> | undefined
    const watcher = pluginLayer({
      name: "watcher",
      order: 1000,
      tools: [probe],
      beforeModel: (task) =>
        Effect.sync(() => {
          if (task.state.steps === 0) return
          all ??= task.plugins.flatMap((plugin) => ready(toolsOf(task, plugin.tools)))
          seen.push(listsOf(task, all))
          const action = { type: "tool", callId: "c", tool: probe, input: {}, access: undefined } as const
          for (const { name, beforeModel, guard } of task.plugins) {
            if (beforeModel && name !== "watcher") ready(beforeModel(task))
            if (guard) ready(guard(task, action))
          }
        })
    })
    const harness = yield* start({
      plugins: stacked(builtIn, watcher),
      script: [call("Probe", { look: true }), call("Probe", { look: true }), "done"],
      config: { allow: ["Probe"] },
      host: { settings: { permissions: { deny: ["Glob"] } }, prompts: { "tool/Probe.append": "Gently." } },
      files: { "../home/skills/pdf/SKILL.md": "---\ndescription: Reads PDFs\n---\nRead it." }
    })
    expect((yield* harness.run("go")).outcome).toMatchObject({ status: "done" })
    expect(seen).toHaveLength(2)
    seen[0]!.forEach((list, index) => expect(seen[1]![index]).toBe(list))
  }).pipe(Effect.scoped, Effect.runPromise))

it("judges a tool anew when the mode changes, or its call does more than read", () =>
  Effect.gen(function* () {
    const turn = [call("Probe", { look: true }), call("Probe"), "done"]
    const harness = yield* start({
      plugins: stacked(builtIn, pluginLayer({ name: "probe", tools: [probe] })),
      script: [...turn, ...turn],
      config: { allow: ["Probe"] }
    })
    const { id } = yield* harness.run("go")
    yield* harness.say(id, "/plan")
    const { results } = yield* harness.say(id, "again")
    expect(results.map(({ isError }) => isError)).toEqual([false, false, false, true])
  }).pipe(Effect.scoped, Effect.runPromise))
