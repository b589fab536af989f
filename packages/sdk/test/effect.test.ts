import { describe, expect, it } from "@effect/vitest"
import { scriptedProvider, textSent } from "@noeta/testkit/index"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as TestClock from "effect/TestClock"
import * as Tracer from "effect/Tracer"
import * as sdk from "../src/effect.ts"
import { call, scratch } from "./support.ts"

const { Noeta } = sdk
class Prices extends Context.Tag("Prices")<Prices, Record<string, number>>() {}
class NoPrice extends Data.TaggedError("NoPrice")<{ item: string }> {}

const stack = (script: any, plugins: Layer.Layer<any, never, any>) => {
  const { layer, requests } = scriptedProvider(script)
  const noeta = sdk.noetaLayer({ systemPrompt: "Be brief.", cwd: scratch(), allowedTools: [], plugins })
  return { requests, layer: Layer.provide(noeta, [sdk.memoryStore, layer]) as Layer.Layer<sdk.Tasks> }
}
const toolOf = (run: any) => sdk.toolLayer(sdk.tool({ name: "it", description: "It.", input: Schema.Struct({}), run }))

describe("noeta/effect", () => {
  it.effect("gives tools, guards and observers their services, a Scope, a span and the logger", () =>
    Effect.gen(function* () {
      const [trail, logs]: Array<Array<unknown>> = [[], []]
      const price = sdk.tool({
        name: "price",
        description: "Looks a price up.",
        input: Schema.Struct({ item: Schema.Trim }),
        run: Effect.fnUntraced(function* ({ item }) {
          yield* Effect.addFinalizer(() => Effect.sync(() => trail.push("released")))
          yield* Effect.log((yield* Effect.currentSpan).name)
          const found = (yield* Prices)[item]
          return found === undefined ? yield* new NoPrice({ item }) : { output: found }
        }),
        onError: (error) => `${error._tag} for ${(error as NoPrice).item}`
      })
      const guard = sdk.guardLayer("dear", (action) =>
        Effect.map(Prices, (prices) =>
          action.type === "tool" && prices[action.arguments.item] > 99
            ? { type: "deny", reason: "Too dear." }
            : undefined
        )
      )
      const observer = sdk.observerLayer("ends", ({ event }) =>
        Effect.map(Prices, () => event.type === "TaskEnded" && trail.push("ended"))
      )
      const script = [
        ...[" tea ", "air", "gold"].map((item) => call("price", { item })),
        call("StructuredOutput", { at: "2030-01-01T00:00:00.000Z" })
      ]
      const { layer, requests } = stack(
        script,
        Layer.provide(
          Layer.mergeAll(sdk.toolLayer(price), guard, observer),
          Layer.succeed(Prices, { tea: 3, gold: 100 })
        )
      )
      const answer = yield* Noeta.ask("Go.", { outputSchema: Schema.Struct({ at: Schema.Date }) }).pipe(
        Effect.provide(layer),
        Effect.provide(
          Logger.replace(
            Logger.defaultLogger,
            Logger.make(({ message }) => logs.push(message))
          )
        )
      )
      expect(answer).toEqual({ at: new Date("2030-01-01") })
      expect(textSent(requests[3])).toMatch(/\n3\n.*NoPrice for air.*Too dear/s)
      expect(trail).toEqual(["released", "released", "ended"])
      expect(logs).toEqual([["noeta.tool_call"], ["noeta.tool_call"]])
    })
  )

  it.effect("lets a wrapper retry a call of an in-process provider", () =>
    Effect.gen(function* () {
      const busy = new sdk.ProviderError({ reason: "server", message: "busy", retryable: false })
      const reply = { content: [{ type: "text", text: "Hi." }], stopReason: "end_turn", usage: { input: 1, output: 1 } }
      const replies = [busy, Effect.succeed(reply)]
      const inner = sdk.inProcessProvider(() => replies.shift())
      const prepare: sdk.ProviderApi["prepare"] = (request) =>
        Effect.map(inner.prepare(request), (prepared) => ({
          ...prepared,
          send: (onDelta) => Effect.retry(prepared.send(onDelta), { times: 1 })
        }))
      const needs = Layer.merge(sdk.memoryStore, Layer.succeed(sdk.Provider, { ...inner, prepare }))
      const layer = Layer.provide(sdk.noetaLayer({ systemPrompt: "Be brief.", cwd: scratch() }), needs)
      expect(yield* Effect.provide(Noeta.ask("Go."), layer)).toBe("Hi.")
    })
  )

  it.effect("traces a task as a root span, with its model and tool calls below", () =>
    Effect.gen(function* () {
      const spans: Array<Tracer.Span> = []
      const native = yield* Effect.tracer
      const tracer = Tracer.make({
        span: (...args) => (spans.push(native.span(...args)), spans.at(-1)!),
        context: (run) => run()
      })
      const { layer } = stack(
        [call("it"), "Done."],
        toolOf(() => Effect.withSpan(Effect.fail("no"), "own"))
      )
      yield* Noeta.ask("Go.").pipe(Effect.provide(layer), Effect.withSpan("caller"), Effect.withTracer(tracer))
      const parentOf = ({ parent }) => Option.getOrUndefined<Tracer.Span>(parent)?.name
      expect(spans.map((span) => [span.name, parentOf(span), span.status._tag])).toEqual([
        ["caller", undefined, "Ended"],
        ["noeta.task", undefined, "Ended"],
        ["noeta.model_call", "noeta.task", "Ended"],
        ["noeta.tool_call", "noeta.task", "Ended"],
        ["own", "noeta.tool_call", "Ended"],
        ["noeta.model_call", "noeta.task", "Ended"]
      ])
      expect([spans[2].attributes.get("gen_ai.usage.output_tokens"), spans[3].attributes.get("error.type")]).toEqual([
        10,
        "tool_error"
      ])
    })
  )

  it.effect("fires timers by the TestClock", () => {
    const day = 86_400_000
    return Effect.gen(function* () {
      const taskId = yield* Noeta.submit({ goal: "Sleep." })
      yield* Stream.runHead(
        Stream.filter(Noeta.watch(taskId), (it) => it.type === "event" && it.envelope.event.type === "Waiting")
      )
      yield* TestClock.adjust(day - 1)
      expect(yield* Noeta.taskStreams()).toMatchObject([{ waitingOn: "timer", dueAt: day }])
      yield* TestClock.adjust(1)
      expect((yield* Noeta.resume(taskId)).answer).toBe("Awake.")
    }).pipe(
      Effect.provide(
        stack(
          [call("it"), "Awake."],
          toolOf(() => Effect.succeed(sdk.waitUntil(day)))
        ).layer
      )
    )
  })

  it.effect("interrupts the tool and cancels the task when a query is interrupted", () =>
    Effect.gen(function* () {
      const [started, stopped] = [yield* Deferred.make<void>(), yield* Deferred.make<void>()]
      const hang = toolOf(() =>
        Effect.ensuring(
          Effect.zipRight(Deferred.succeed(started, undefined), Effect.never),
          Deferred.succeed(stopped, undefined)
        )
      )
      yield* Effect.gen(function* () {
        const fiber = yield* Effect.fork(Noeta.query("Go."))
        yield* started
        yield* Fiber.interrupt(fiber)
        yield* stopped
        expect(yield* Noeta.taskStreams()).toMatchObject([{ endStatus: "cancelled" }])
      }).pipe(Effect.provide(stack([call("it")], hang).layer))
    })
  )

  it.effect("takes a policy Layer, and streams a turn", () => {
    const policy = sdk.policyLayer({
      ref: "mute@1",
      decide: () => ({ type: "finish", outcome: { status: "done", answer: 42 } })
    })
    return Effect.gen(function* () {
      const updates = [...(yield* Stream.runCollect(Noeta.streamStart({ goal: "Go." })))]
      expect([updates[0], updates.at(-1)]).toMatchObject([{ envelope: { seq: 1 } }, { outcome: { answer: 42 } }])
    }).pipe(Effect.provide(stack([], policy).layer))
  })

  it.effect("fails with typed errors, and reads keys through Config", () =>
    Effect.gen(function* () {
      const bad = sdk
        .noetaLayer({ systemPrompt: "x", host: { writeMode: "yes" as any } })
        .pipe(Layer.provide([sdk.memoryStore, sdk.stubLayer]))
      expect(yield* Effect.flip(Effect.provide(Effect.void, bad))).toMatchObject({
        _tag: "InvalidOptionsError",
        field: "options.host.writeMode"
      })
      const withConfig = (entries: object) =>
        Effect.withConfigProvider(Effect.provide(sdk.Provider, sdk.anthropicLayer()), ConfigProvider.fromJson(entries))
      expect((yield* withConfig({ ANTHROPIC_API_KEY: "from-config" })).secrets).toEqual(["from-config"])
      expect(String(yield* Effect.flip(withConfig({})))).toContain("ANTHROPIC_API_KEY")
    })
  )
})
