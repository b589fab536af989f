import { existsSync } from "node:fs"
import { join } from "node:path"
import { textSent } from "@noeta/testkit/index"
import { describe, expect, it } from "vitest"
import * as sdk from "../src/index.ts"
import { call, clientWith, delegate, png, resultsOf, scratch, simpleTool } from "./support.ts"

const risky = (invoke?: () => unknown) => simpleTool("refund", invoke, { riskLevel: "high" })
const waiter = simpleTool("await_payment", () => sdk.waitForEvent("paid"))
const helper = (tools: Array<any>) => ({ helper: { description: "Helps.", prompt: "You help.", tools } })

describe("turns", () => {
  it("keeps a conversation, with its settings, events and messages", async () => {
    const { client, requests } = clientWith(["One.", "Two."], { effort: "low", thinking: "disabled" })
    const seen: Array<sdk.Envelope> = []
    const unsubscribe = client.subscribe((envelope) => seen.push(envelope))
    client.subscribe(() => Promise.reject(new Error("a subscriber's own trouble")))
    const first = await client.start({ goal: "Count.", images: [{ mediaType: "image/png", data: png }] })
    expect(first).toMatchObject({ status: "done", answer: "One.", ended: false, pending: [] })
    expect(seen).toEqual(await client.events(first.taskId))
    unsubscribe()

    const { ref } = requests[0].messages[0].content.find((block) => block.type === "image")!
    expect(Buffer.from(await client.content(ref))).toEqual(png)
    const again = { goal: "Again.", modelSelector: "other", effort: "max", images: [{ ref }], key: "k" } as const
    const second = await client.sendGoal(first.taskId, again)
    expect(second.answer).toBe("Two.")
    expect(await client.sendGoal(first.taskId, again)).toEqual(second)
    expect(requests.map(({ model, effort, thinking }) => [model.id, effort, thinking])).toEqual([
      ["scripted", "low", "disabled"],
      ["other", "max", "disabled"]
    ])
    expect(seen).toHaveLength(first.lastSeq)
    const later = await client.eventsAfter(first.taskId, first.lastSeq)
    expect([later[0].seq, later.at(-1)!.seq]).toEqual([first.lastSeq + 1, second.lastSeq])
    expect(Object.keys(sdk.envelopeToJson(later[0]))).toEqual(["at", "event", "seq", "taskId"])
    expect(await client.messages(first.taskId)).toEqual([
      { type: "user", text: "Count." },
      { type: "assistant", text: "One." },
      { type: "result", status: "done", answer: "One." },
      { type: "user", text: "Again." },
      { type: "assistant", text: "Two." },
      { type: "result", status: "done", answer: "Two." }
    ])
  })

  it("closes, reopens, lists, cancels and deletes", async () => {
    const { client } = clientWith(() => "Hello.")
    const { taskId } = await client.start({ goal: "Hi.", taskId: "mine" })
    const archived = async () => (await client.taskStreams()).map((row) => [row.taskId, row.archived])
    await client.close(taskId, { closedBy: "ann", reason: "resolved" })
    expect(await archived()).toEqual([["mine", true]])
    await client.reopen(taskId, { reopenedBy: "bob", reason: "it is back" })
    expect(await archived()).toEqual([["mine", false]])
    await client.close(taskId)
    await client.sendGoal(taskId, { goal: "One more." })
    expect(await archived()).toEqual([["mine", false]])
    expect(JSON.stringify(await client.events(taskId))).toMatch(
      /{"by":"ann","reason":"resolved"}.*{"by":"bob","reason":"it is back"}/
    )

    const outcome = await client.cancel(taskId, { reason: "enough" })
    expect(outcome).toMatchObject({ status: "cancelled", ended: true, error: { message: "enough" } })
    await expect(client.sendGoal(taskId, { goal: "More." })).rejects.toBeInstanceOf(sdk.TaskAlreadyTerminalError)
    expect(await client.deleteTask(taskId)).toEqual({ ok: true, taskId, deleted: [taskId] })
    expect(await client.deleteTask(taskId)).toMatchObject({ ok: false, reason: "not_found" })
    await expect(client.events(taskId)).rejects.toMatchObject({ code: "task_not_found" })
  })

  it("streams a turn's events and deltas, then its outcome", async () => {
    const sunk: Array<Parameters<sdk.DeltaSink>> = []
    const hostConfig = { deltaSink: (...given: Parameters<sdk.DeltaSink>) => sunk.push(given) }
    const { client } = clientWith(["One.", "Two."], {}, { hostConfig })
    const drain = async (updates: AsyncIterable<sdk.TurnUpdate>) => {
      const all = []
      for await (const update of updates) all.push(update)
      return all
    }
    const first = await drain(client.streamStart({ goal: "Count." }))
    const { taskId } = (first.at(-1) as any).outcome
    const both = [...first, ...(await drain(client.streamGoal(taskId, { goal: "Again." })))]
    expect(both.flatMap((it) => (it.type === "delta" ? it.delta.text : []))).toEqual(["One.", "Two."])
    expect(both.flatMap((it) => (it.type === "outcome" ? it.outcome.answer : []))).toEqual(["One.", "Two."])
    expect(both.flatMap((it) => (it.type === "event" ? it.envelope : []))).toEqual(await client.events(taskId))
    expect(sunk).toMatchObject([
      [{ taskId, agent: "main", steps: 0 }, expect.any(String), { text: "One." }],
      [{ taskId, agent: "main", steps: 1 }, expect.any(String), { text: "Two." }]
    ])
    expect(sunk[0][1]).not.toBe(sunk[1][1])

    const watching = drain(client.watch(taskId, { after: 3 }) as any)
    const { lastSeq } = await client.cancel(taskId)
    expect(await watching).toHaveLength(lastSeq - 3)
    const reply = { envelope: { event: { type: "ModelReplied" } } }
    expect(await drain(client.watch(taskId, { only: ["ModelReplied"] }) as any)).toMatchObject([reply, reply])
    await expect(client.streamGoal(taskId, { goal: "More." }).next()).rejects.toMatchObject({
      code: "task_already_terminal"
    })
  })

  it("refuses bad requests with coded errors, and stores nothing for them", async () => {
    const provider = { models: ["small", "large"], complete: () => "Hi." }
    const { client } = clientWith([], {}, { provider, allowedModels: ["small", "gone"], multiTurn: false })
    await expect(client.start({ goal: "x", modelSelector: "large" })).rejects.toBeInstanceOf(sdk.ModelSelectorError)
    await expect(client.start({ goal: "x", modelSelector: "gone" })).rejects.toBeInstanceOf(sdk.ProviderSelectorError)
    await expect(client.start({ goal: " " })).rejects.toMatchObject({ field: "request.goal" })
    await expect(client.start({ goal: "x", workspaceDir: "/no/such" })).rejects.toMatchObject({
      field: "request.workspaceDir"
    })
    await expect(client.start({ goal: "x", agent: "nobody" })).rejects.toMatchObject({ code: "invalid_request" })
    expect(await client.taskStreams()).toEqual([])
    const unopenable = clientWith([], {}, { hostConfig: { store: scratch() } }).client
    await expect(unopenable.start({ goal: "x" })).rejects.toMatchObject({ code: "store_error" })
    await expect(sdk.openStorage(scratch())).rejects.toThrow("it is a directory")
    expect(await client.start({ goal: "x", modelSelector: "small" })).toMatchObject({ answer: "Hi.", ended: true })
  })
})

describe("waits", () => {
  it("waits for an approval across a restart, and runs the call once", async () => {
    let runs = 0
    const store = join(scratch(), "tasks.db")
    const options = { allowedTools: [risky(() => `refund ${++runs}`)], cwd: scratch() }
    const before = clientWith([call("refund")], options, { hostConfig: { store } }).client
    const { taskId, pending, ...rest } = await before.start({ goal: "Refund." })
    expect(rest).toMatchObject({ status: "waiting", waitingOn: "approval" })
    await before.shutdown()
    await before.shutdown()
    await expect(before.events(taskId)).rejects.toMatchObject({ code: "client_shut_down" })

    const { client, requests } = clientWith([call("refund"), "Done."], options, { hostConfig: { store } })
    expect(await client.pending()).toEqual(pending)
    const { callId } = pending[0]
    const next = await client.approve(taskId, { callId, resolver: "ann", reason: "just this once" })
    expect(textSent(requests[0])).toContain("just this once")
    await expect(client.approve(taskId, { callId })).rejects.toBeInstanceOf(sdk.NotResumableError)
    expect((await client.deny(taskId, { callId: next.pending[0].callId, reason: "Once is enough." })).answer).toBe(
      "Done."
    )
    expect((await resultsOf(client, taskId)).map(({ output }) => output)).toEqual(["refund 1", "Once is enough."])
  })

  it("resumes a task that a shutdown cut off, repeating only a retry-safe call", async () => {
    await using storage = await sdk.openStorage(":memory:")
    const [settings, cwd] = [{ hostConfig: storage.config }, scratch()]
    const signals: Array<AbortSignal> = []
    let bothRun = () => {}
    // A wrapper that spreads the context keeps its signal.
    const hang = (_: unknown, context: sdk.ToolContext) =>
      new Promise(() => signals.push({ ...context }.signal) === 2 && bothRun())
    const tools = (invoke: any) => [simpleTool("safe", invoke, { retrySafe: true }), simpleTool("once", invoke)]
    const before = clientWith(
      ({ messages }) => call(textSent({ system: [], messages } as any).includes("=safe") ? "safe" : "once"),
      { allowedTools: tools(hang), cwd },
      settings
    ).client
    const running = new Promise<void>((resolve) => (bothRun = resolve))
    const ids = [await before.submit({ goal: "=safe" }), await before.submit({ goal: "=once" })]
    const waiting = before.resume(ids[0]).catch((error) => error.code)
    await running
    expect(await before.deleteTask(ids[0])).toMatchObject({ ok: false, reason: "running" })
    await before.shutdown()
    expect([await waiting, ...signals.map(({ aborted }) => aborted)]).toEqual(["client_shut_down", true, true])

    const { client } = clientWith(() => "Done.", { allowedTools: tools(() => "ran again"), cwd }, settings)
    for (const id of ids) expect((await client.resume(id)).answer).toBe("Done.")
    expect((await resultsOf(client, ids[0]))[0].output).toBe("ran again")
    expect((await resultsOf(client, ids[1]))[0].success).toBe(false)
  })

  it("takes the answer to a question", async () => {
    const options = ["Red", "Blue"].map((label) => ({ label, description: label }))
    const ask = call("AskUserQuestion", { questions: [{ question: "Which?", header: "Colour", options }] })
    const { client } = clientWith([ask, "Blue it is."], { capabilities: { questions: true } })
    const { taskId, pending, waitingOn } = await client.start({ goal: "Paint." })
    expect(waitingOn).toBe("question")
    await expect(client.approve(taskId, { callId: pending[0].callId })).rejects.toMatchObject({ code: "not_resumable" })
    await client.answer(taskId, { questionId: pending[0].callId, answers: { "Which?": "Blue" }, answeredBy: "ann" })
    expect(JSON.stringify(await client.events(taskId))).toContain('"by":"ann"')
    expect((await resultsOf(client, taskId))[0].output).toContain("> Blue")
  })

  it("wakes only for the exact event", async () => {
    const { client } = clientWith([call("await_payment"), "Shipped."], { allowedTools: [waiter] })
    const { taskId } = await client.start({ goal: "Ship when paid." })
    expect(await client.deliverEvent(taskId, { eventKind: "Paid" })).toMatchObject({
      status: "waiting",
      waitingOn: "signal"
    })
    expect((await client.deliverEvent(taskId, { eventKind: "paid", payload: { cents: 5 } })).answer).toBe("Shipped.")
    expect((await resultsOf(client, taskId))[0].output).toBe('{"cents":5}')
  })

  it("surfaces a sub-agent's approval, and cancels sub-agents only with cascade", async () => {
    const script = ({ system, messages }: any) =>
      messages.length > 1 ? "Finished." : system[0] === "You help." ? call("refund") : delegate("helper", "Refund it.")
    const { client } = clientWith(script, { agents: helper([risky()]) })
    const blocked = () => client.start({ goal: "Go." })
    const first = await blocked()
    expect(first).toMatchObject({ waitingOn: "approval", pending: [{ tool: "refund" }] })
    expect((await client.approve(first.taskId, { callId: first.pending[0].callId })).answer).toBe("Finished.")

    const [spared, felled] = [await blocked(), await blocked()]
    await client.cancel(spared.taskId)
    await client.cancel(felled.taskId, { cascade: true })
    expect((await client.resume(spared.pending[0].taskId)).waitingOn).toBe("approval")
    expect((await client.resume(felled.pending[0].taskId)).status).toBe("cancelled")
  })
})

describe("the host", () => {
  const write = call("Write", { file_path: "note.txt", content: "hi" })
  const mode = { permissionMode: "acceptEdits" } as const

  it("only proposes writes, keeps to the allowlist and refuses outside paths, by default", async () => {
    const outside = call("Read", { file_path: join(scratch({ "a.txt": "private" }), "a.txt") })
    const { client, cwd } = clientWith([write, outside, call("Bash", { command: "touch made" }), "Done."], mode)
    let outcome = await client.start({ goal: "Go." })
    if (outcome.pending[0]) outcome = await client.deny(outcome.taskId, { callId: outcome.pending[0].callId })
    expect((await resultsOf(client, outcome.taskId)).map(({ success }) => success)).toEqual([true, false, false])
    expect(["note.txt", "made"].filter((name) => existsSync(join(cwd, name)))).toEqual([])
  })

  it("applies writes, rules and the commands' environment when told to", async () => {
    const hostConfig = {
      writeMode: "apply",
      shellMode: "rules",
      env: { PATH: process.env.PATH, GREETING: "hello" },
      permissions: { allow: ["Bash(printenv *)"], deny: ["Read(secret.txt)"] }
    } as const
    const script = [
      write,
      call("Bash", { command: "printenv GREETING" }),
      call("Read", { file_path: "secret.txt" }),
      "Done."
    ]
    const { client, cwd } = clientWith(script, { ...mode, cwd: scratch({ "secret.txt": "x" }) }, { hostConfig })
    const results = await resultsOf(client, (await client.start({ goal: "Go." })).taskId)
    expect(existsSync(join(cwd, "note.txt"))).toBe(true)
    expect(results.slice(1)).toMatchObject([{ output: expect.stringContaining("hello") }, { success: false }])
  })

  it("records its sandbox with each task, and can forbid bypassPermissions", async () => {
    const { client } = clientWith(
      ["Hi."],
      {},
      { hostConfig: { sandbox: { enabled: true, network: { allowedDomains: ["example.com"] } }, allowBypass: false } }
    )
    await expect(client.start({ goal: "Go.", permissionMode: "bypassPermissions" })).rejects.toThrow("not allowed")
    const [created] = await client.events(await client.submit({ goal: "Go." }))
    expect(created.event).toMatchObject({
      config: { restrictions: { sandboxes: [{ allowedDomains: ["example.com"] }] } }
    })
  })

  it("runs a workflow, opens an app and loads skills, each only when it is configured", async () => {
    const cwd = scratch({
      "app/index.html": "<p>Hi",
      "skills/tone/SKILL.md": "---\ndescription: Tone\n---\nSpeak softly."
    })
    const mounts: Array<sdk.AppMount> = []
    const appGateway = { mount: (app: sdk.AppMount) => (mounts.push(app), { url: "about:blank" }) }
    const steps = [{ id: "a", prompt: "Do a.", subagent_type: "helper" }]
    const script = ({ system, messages }: any) =>
      system[0] === "You help."
        ? "A is done."
        : ([call("Workflow", { steps }), call("OpenApp", { path: "app" })][(messages.length - 1) / 2] ?? "Done.")
    const run = async (hostConfig: sdk.HostConfig, skills?: Array<string>) => {
      const { client, requests } = clientWith(script, { cwd, agents: helper([]), skills }, { hostConfig })
      const results = await resultsOf(client, (await client.start({ goal: "Go." })).taskId)
      return [...results.map(({ success }) => success), textSent(requests[0]).includes("Speak softly.")]
    }
    expect(await run({})).toEqual([false, false, false])
    const configured = { workflowAllowed: true, appGateway, skillDirectories: [join(cwd, "skills")] }
    expect(await run(configured, ["tone"])).toEqual([true, true, true])
    expect(mounts).toMatchObject([{ directory: join(cwd, "app"), entry: "index.html" }])
  })
})
