// Waiting tasks in a SQLite file. This process has run each of them, up to a call that waits for an event.
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { toProviderApi } from "@noeta/sdk/extensions/provider"
import { Noeta, noetaLayer, Provider, storeLayer, type Tasks } from "@noeta/sdk/effect"
import { tool, waitForEvent } from "@noeta/sdk/index"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { median, millisOf, type Part } from "../part.ts"
import { inScratch } from "../scratch.ts"

const [few, warmUp, many] = [100, 1000, 100_000]

const wait = tool({
  name: "wait",
  version: "1",
  description: "Waits",
  inputSchema: { type: "object" },
  readOnly: true,
  invoke: () => waitForEvent("go")
})
const provider = Layer.succeed(
  Provider,
  toProviderApi({ complete: () => ({ content: [{ type: "tool_call", id: "", name: "wait", input: {} }] }) })
)

type Host = ManagedRuntime.ManagedRuntime<Tasks, unknown>

const hostIn = (cwd: string, store: string): Host =>
  ManagedRuntime.make(
    noetaLayer({ systemPrompt: "Wait.", allowedTools: [wait], cwd }).pipe(
      Layer.provide([storeLayer(join(cwd, store)), provider]),
      Layer.provideMerge(Layer.setTracerEnabled(false))
    )
  )

const awaitingEvent = (taskId: string): Effect.Effect<unknown, unknown, Tasks> =>
  Effect.filterOrDieMessage(
    Noeta.start({ taskId, goal: "wait" }),
    ({ waitingOn }) => waitingOn === "signal",
    "a task does not wait"
  )

const fill = (host: Host, prefix: string, count: number): Promise<unknown> => {
  let next = 0
  const lane = Effect.whileLoop({
    while: () => next < count,
    body: () => awaitingEvent(prefix + next++),
    step: () => {}
  })
  return Promise.all(Array.from({ length: 100 }, () => host.runPromise(lane)))
}

const liveBytes = async (): Promise<number> => {
  // The last actors wind down after their callers have returned.
  await setTimeout(200)
  for (let pass = 0; pass < 3; pass++) runInNewContext("gc()")
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

export const run: Part = () =>
  inScratch(async (directory) => {
    // Otherwise the code that V8 discards meanwhile would hide any growth.
    for (const flag of ["--expose-gc", "--no-flush-bytecode"]) setFlagsFromString(flag)
    const [small, large] = [hostIn(directory, "small.db"), hostIn(directory, "large.db")]
    await fill(small, "event-", few)
    // The baseline comes after enough work for the code to be compiled.
    await fill(large, "warm-", warmUp)
    const before = await liveBytes()
    await fill(large, "event-", many)
    const after = await liveBytes()

    const wake = (host: Host, index: number): Promise<number> =>
      millisOf(() => host.runPromise(Noeta.deliverEvent(`event-${index}`, { eventKind: "go" })))
    const [amongFew, amongMany]: [Array<number>, Array<number>] = [[], []]
    for (let i = 0; i < few; i++) {
      amongFew.push(await wake(small, i))
      amongMany.push(await wake(large, i * (many / few)))
    }
    await Promise.all([small.dispose(), large.dispose()])
    return [
      {
        name: "live memory that 100,000 waiting tasks add",
        value: (after - before) / 1e6,
        unit: "MB",
        target: { atMost: 10 }
      },
      { name: "waking one among 100, until it waits again", value: median(amongFew), unit: "ms" },
      {
        name: "waking one among 100,000, against that",
        value: median(amongMany) / median(amongFew),
        unit: "×",
        target: { atMost: 1.1 }
      }
    ]
  })
