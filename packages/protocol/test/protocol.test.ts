import { describe, expect, it } from "@effect/vitest"
import * as Chunk from "effect/Chunk"
import * as FastCheck from "effect/FastCheck"
import { permitsTool, tighten } from "../src/task-config.ts"
import { clip, wellFormedJson } from "../src/text.ts"
import { callSubject } from "../src/views/call-summary.ts"
import { cursorOf, pendingIn, treeCost, viewUpdates } from "../src/views/task-view.ts"

describe("restrictions", () => {
  it("only tighten", () => {
    const names = FastCheck.option(FastCheck.subarray(["Read", "Bash", "mcp__a__*", "mcp__*", "mcp__a__x"]), {
      nil: undefined
    })
    const limits = FastCheck.record({ tools: names, removedTools: names })
    const tool = FastCheck.constantFrom("Read", "Bash", "mcp__a__x", "mcp__a__y", "mcp__b__x")
    FastCheck.assert(
      FastCheck.property(
        limits,
        limits,
        tool,
        (a, b, name) => permitsTool(tighten(a, b), name) === (permitsTool(a, name) && permitsTool(b, name))
      ),
      { seed: 1, numRuns: 500 }
    )
    expect(
      tighten(
        { writeMode: "dry_run", shellMode: "rules", deny: ["A"] },
        { writeMode: "apply", shellMode: "off", deny: ["A", "B"] }
      )
    ).toEqual({
      writeMode: "dry_run",
      shellMode: "off",
      deny: ["A", "B"]
    })
  })
})

describe("text", () => {
  it("is cut on code points and made well formed", () => {
    expect([clip("a😀", 2), clip("a😀", 3)]).toEqual(["a", "a😀"])
    expect(wellFormedJson({ list: ["\ud83d", "a\0"] })).toEqual({ list: ["\uFFFD", "a\uFFFD"] })
    const odd = wellFormedJson(JSON.parse(String.raw`{ "a\u0000": 1, "__proto__": "\ud83d" }`))
    expect(Object.entries(odd as object).toSorted()).toEqual([
      ["__proto__", "\uFFFD"],
      ["a\uFFFD", 1]
    ])
  })

  it("names a call by its most telling field", () => {
    expect(callSubject({ description: "List", command: "ls\n -l" }, "/w")).toBe("ls -l")
    expect(callSubject({ file_path: "/w/src/a.ts" }, "/w")).toBe("src/a.ts")
  })
})

describe("the view of a task", () => {
  const stream = (...items) => {
    let seq = 0
    return items.map((item) =>
      item.type
        ? { type: "event", envelope: { taskId: "t", seq: ++seq, at: seq, event: item } }
        : { type: "delta", taskId: "t", delta: item }
    )
  }
  const call = (id) => ({ type: "tool_call", id, name: "Bash", input: { command: id } })
  const updates = stream(
    { type: "TaskCreated", agent: "main", rootId: "t", config: { cwd: "/w", model: "m" } },
    { type: "InputTaken", through: 1, items: [{ type: "message", id: "m", content: [{ type: "text", text: "go" }] }] },
    { type: "Prompted", messageId: "m" },
    { type: "ModelCalled", digest: "d" },
    { kind: "text", index: 0, text: "lost attempt" },
    { type: "ModelCalled", digest: "d" },
    { kind: "text", index: 0, text: "On " },
    { kind: "text", index: 0, text: "it" },
    {
      type: "ModelReplied",
      content: [{ type: "text", text: "On it" }, call("a"), call("b")],
      stopReason: "tool_use",
      usage: { input: 9, output: 1 },
      costUsd: 2
    },
    { type: "ToolFinished", callId: "b", content: [] },
    { type: "ToolParked", callId: "a", wait: { on: "approval", reason: "why" } },
    { type: "InputTaken", through: 2, items: [{ type: "answer", requestId: "a.8", answer: { decision: "allow" } }] },
    { type: "ToolFinished", callId: "a", content: [] }
  )
  const after = (count) => viewUpdates({}, updates.slice(0, count))
  const keys = ({ t }) =>
    [Chunk.toArray(t.transcript.settled), t.transcript.live].map((entries) => entries.map(({ key }) => key).join(" "))

  it("shows only the latest attempt while it streams", () => {
    expect(after(8).t.transcript.live).toEqual([{ key: "5.0", kind: "text", text: "On it", streaming: true }])
  })

  it("settles entries in order, and lists what waits for a person until it is answered", () => {
    expect([keys(after(11)), pendingIn(after(11)).map(({ requestId }) => requestId)]).toEqual([
      ["3 5.0", "a b"],
      ["a.8"]
    ])
    expect(pendingIn(after(12))).toEqual([])
    expect([keys(after(13)), cursorOf(after(13)), treeCost(after(13))]).toEqual([["3 5.0 a b", ""], { t: 10 }, 2])
  })
})
