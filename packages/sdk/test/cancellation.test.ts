import { describe, expect, it } from "vitest"
import type { LLMProvider } from "../src/index.ts"
import { call, clientWith, simpleTool } from "./support.ts"

/** A callback that never ends by itself, and the arguments and the `end` of its first call. */
const hanging = () => {
  let hang
  const called = new Promise<{ given: { signal: AbortSignal }; end: (text: string) => void }>((resolve) => {
    hang = (given) => new Promise((end) => resolve({ given, end }))
  })
  return { hang, called }
}

describe("a signal", () => {
  it("is aborted when it is first read after the cancel, even once the call has ended", async () => {
    for (const ends of [false, true]) {
      const [inTool, inModel] = [hanging(), hanging()]
      const allowedTools = [simpleTool("hang", (_, context) => inTool.hang(context))]
      for (const [{ called }, { client }] of [
        [inTool, clientWith([call("hang")], { allowedTools })],
        [inModel, clientWith([], { provider: { complete: inModel.hang } })]
      ] as const) {
        const taskId = await client.submit({ goal: "Go." })
        const { given, end } = await called
        await client.cancel(taskId)
        if (ends) end("late")
        await client.events(taskId)
        expect(given.signal.aborted).toBe(true)
      }
    }
  })

  it("is left alone once its call has ended in time", async () => {
    const [early, late]: Array<Array<any>> = [[], []]
    const { hang, called } = hanging()
    const allowedTools = [
      simpleTool("early", async (_, { signal }) => early.push(signal)),
      simpleTool("late", async (_, context) => late.push(context)),
      simpleTool("hang", (_, context) => hang(context.signal))
    ]
    const { client } = clientWith([call("early"), call("late"), call("hang")], { allowedTools })
    const taskId = await client.submit({ goal: "Go." })
    const { given } = await called
    await client.cancel(taskId)
    expect([early[0], late[0].signal, given].map(({ aborted }) => aborted)).toEqual([false, false, true])
  })
})

it("commits and cancels a run of steps that never wait", async () => {
  let steps = 0
  const provider: LLMProvider = {
    complete: () =>
      ++steps > 2000 ? "Nobody stopped me." : { content: [{ type: "tool_call", id: "", name: "look", input: {} }] }
  }
  const allowedTools = [simpleTool("look", () => "seen", { readOnly: true })]
  const { client } = clientWith([], { provider, allowedTools })
  const stepped = new Promise((resolve) => client.subscribe(({ event }) => event.type === "ToolFinished" && resolve(0)))
  const taskId = await client.submit({ goal: "Go." })
  await stepped
  expect(await client.cancel(taskId)).toMatchObject({ status: "cancelled" })
  expect(steps).toBeLessThan(2000)
})
