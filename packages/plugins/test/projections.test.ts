import { stopBackground } from "@noeta/protocol/capabilities/jobs"
import { type Envelope, TaskEvent } from "@noeta/protocol/event"
import { Plugins } from "@noeta/runtime/plugin"
import { stacked } from "@noeta/runtime/stacked"
import { builtIn } from "@noeta/sdk/built-in"
import { makeHarness } from "@noeta/testkit/harness"
import * as Arbitrary from "effect/Arbitrary"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import * as Schema from "effect/Schema"
import { expect, it, vi } from "vitest"
import { workflowPlugin } from "../src/workflow/plugin.ts"

const recordSchemas = vi.hoisted(() => new Map<string, Schema.Schema<any>>())

// Only listens, to learn the kinds of record that plugins keep to themselves.
vi.mock("@noeta/protocol/record", async (original) => {
  const { recordKind } = await original<typeof import("@noeta/protocol/record")>()
  return {
    recordKind: (kind: `${string}/${string}`, schema: any) =>
      recordKind(kind, recordSchemas.set(kind, schema).get(kind)!)
  }
})

const seed = 1

const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 }

/** Words and sequences that chance would not hit on. They open the log, and recur in it. */
const particular: ReadonlyArray<TaskEvent> = [
  { type: "ToolParked", callId: "c", wait: { on: "approval", reason: "", rules: ["Bash"] } },
  {
    type: "InputTaken",
    through: 1,
    items: [
      { type: "answer", requestId: "c.1", answer: { decision: "allow" } },
      { type: "configure", patch: { permissionMode: "acceptEdits" } },
      { type: "message", id: "m", content: [] }
    ]
  },
  { type: "Prompted", messageId: "m", content: [] },
  { type: "TurnEnded", outcome: { status: "done" } },
  { type: "Recorded", kind: "core/noted", data: { source: "mcp", content: [{ type: "text", text: "Use it" }] } },
  { type: "InputTaken", through: 1, items: [{ type: "signal", name: stopBackground }] },
  { type: "ToolParked", callId: "", wait: { on: "question", form: "plan", detail: { plan: "Do it" } } },
  {
    type: "ModelReplied",
    stopReason: "tool_use",
    usage,
    content: [{ type: "tool_call", id: "", name: "Read", input: { file_path: "a" } }]
  },
  ...["Instructions", "Memory", "Permissions", "Skills"].map((subject): TaskEvent => ({
    type: "Recorded",
    kind: "core/noticed",
    data: { level: "warning", text: `${subject}: a problem` }
  }))
]

const randomLog = (): ReadonlyArray<Envelope> => {
  // Its entries are digests, which its schema does not say.
  recordSchemas.set("files/seen", Schema.Array(Schema.Literal("00ab", "7fcd")))
  // Short strings make ids meet.
  FastCheck.configureGlobal({ baseSize: "xsmall" })
  const record = FastCheck.oneof(
    ...[...recordSchemas].map(([kind, schema]) =>
      Arbitrary.make(schema).map((data) => ({ type: "Recorded", kind, data }))
    )
  )
  const event = FastCheck.oneof(Arbitrary.make(TaskEvent), record, FastCheck.constantFrom(...particular))
  return [...particular, ...FastCheck.sample(event, { seed, numRuns: 8000 })].map((event, index) => ({
    taskId: "task",
    seq: index + 1,
    at: index,
    event: event as TaskEvent
  }))
}

it(`changes each built-in projection by exactly the types of event that it reads (seed ${seed})`, () =>
  Effect.gen(function* () {
    const { context } = yield* makeHarness({ script: [], plugins: stacked(builtIn, workflowPlugin) })
    const projections = new Set(
      Context.get(context, Plugins)
        .all()
        .flatMap(({ projections = [] }) => projections)
    )
    const log = randomLog()
    expect(new Set(log.map(({ event }) => event.type)).size).toBe(TaskEvent.members.length)
    expect(projections.size).toBeGreaterThan(25)

    for (const projection of projections) {
      const changedBy = new Set<string>()
      log.reduce((value, envelope) => {
        const next = projection.reduce(value, envelope)
        if (next !== value) changedBy.add(envelope.event.type)
        return next
      }, projection.initial)
      expect.soft([...changedBy].toSorted(), projection.name).toEqual(projection.reads?.toSorted())
    }
  }).pipe(Effect.scoped, Effect.runPromise))
