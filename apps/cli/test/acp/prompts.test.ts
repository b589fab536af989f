import { codeBlocks } from "@noeta/testkit/docs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { expect, it } from "vitest"
import { bash, call, isRunning, mcpServer, pixel, setUp } from "../scene.ts"
import { editorsAt, openEditor, places } from "./editor.ts"

const [zed] = codeBlocks("docs/editors.md", "json").map((text) => JSON.parse(text).agent_servers.Noeta)

it.for(places)("works through a task %s, and loads it again", async (where, context) => {
  const file = () => join(sandbox.cwd, "a.txt")
  const todos = [{ content: "Fix it", status: "in_progress", activeForm: "Fixing it" }]
  const script = [
    () => ({ thinking: "Hmm", text: ["Let me ", "look."], calls: [{ name: "Read", input: { file_path: file() } }] }),
    call("TodoWrite", { todos }),
    () => call("Edit", { file_path: file(), old_string: "two", new_string: "2" }),
    bash("touch no"),
    bash("mkdir -p made"),
    bash("mkdir -p made"),
    { text: ["All ", "done."] },
    "Again."
  ]
  const { sandbox, mock } = await setUp(context, script, { "a.txt": "one\ntwo\n" })
  const [connect, server] = [await editorsAt(where, context, sandbox), where !== "locally"]
  const choose = ({ toolCall: { title } }) =>
    /touch/.test(title) ? "reject" : /mkdir/.test(title) ? "always" : "allow"
  const options = { args: zed.args, choose, cwd: sandbox.home }
  const editor = await connect(options)
  expect(editor.info.agentCapabilities).toMatchObject({ loadSession: true, mcpCapabilities: { http: !server } })
  const cwd = server ? "/only/in/the/editor" : sandbox.cwd
  const session = await editor.open("session/new", { cwd })

  expect(await session.prompt("fix a.txt")).toEqual({ stopReason: "end_turn", text: "Let me look.All done." })
  expect(editor.ofKind("agent_message_chunk")).toHaveLength(4)
  expect([editor.textOf("agent_thought_chunk"), editor.textOf("user_message_chunk")]).toEqual(["Hmm", ""])
  expect(editor.requests.map(({ toolCall }) => toolCall.title)).toEqual([
    "Edit a.txt",
    "Bash touch no",
    "Bash mkdir -p made"
  ])
  expect(editor.requests[0].toolCall.content[0]).toEqual({
    type: "diff",
    path: file(),
    oldText: "one\ntwo\n",
    newText: "one\n2\n"
  })
  const calls = [
    { kind: "read", status: "completed", locations: [{ path: file() }] },
    { kind: "think" },
    { kind: "edit", content: [{ type: "diff", oldText: "one\ntwo\n", newText: "one\n2\n" }], locations: [{ line: 1 }] },
    { kind: "execute", status: "failed" },
    { status: "completed" },
    { status: "completed" }
  ]
  expect(editor.calls()).toMatchObject(calls)
  expect(editor.ofKind("tool_call")).toHaveLength(6)
  expect(editor.ofKind("plan")).toMatchObject([{ entries: [{ content: "Fix it", status: "in_progress" }] }])
  expect(editor.ofKind("usage_update").at(-1)).toMatchObject({ used: 110, cost: { currency: "USD" } })
  expect(sandbox.read("a.txt")).toBe("one\n2\n")
  expect((await editor.close()).code).toBe(0)

  const later = await connect(options)
  const { sessions } = await later.agent.request("session/list", { cwd })
  expect(sessions).toMatchObject([{ sessionId: session.sessionId, title: "fix a.txt" }])
  const loaded = await later.open("session/load", { sessionId: session.sessionId, cwd })
  expect([later.textOf("user_message_chunk"), later.textOf("agent_message_chunk")]).toEqual([
    "fix a.txt",
    "Let me look.All done."
  ])
  expect(later.calls()).toMatchObject(calls)
  expect(later.ofKind("plan")).toEqual(editor.ofKind("plan"))
  expect(await loaded.prompt("once more")).toEqual({ stopReason: "end_turn", text: "Again." })
  expect(mock.requests.at(-1).text).toMatch(/fix a.txt.*once more/s)
})

it("takes images, context and the editor's MCP servers, and shows a sub-agent's calls", async (context) => {
  const script = [
    call("Agent", { description: "Ask", prompt: "ping it" }),
    call("mcp__ed__ping", {}),
    "reported",
    "done"
  ]
  const { sandbox, mock, noeta } = await setUp(context, script, { "my notes.txt": "linked-text" })
  const editor = await openEditor(context, sandbox, { choose: () => "allow" })
  const server = mcpServer("ping", () => `\`\`\` ${process.env.WORD.length}`)
  const mcpServers = [{ name: "ed", ...server, env: [{ name: "WORD", value: "editor-secret" }] }]
  const session = await editor.open("session/new", { mcpServers })
  const reply = await session.prompt([
    { type: "text", text: "compare" },
    { type: "resource_link", name: "notes", uri: pathToFileURL(join(sandbox.cwd, "my notes.txt")).href },
    { type: "resource", resource: { uri: "untitled:1", text: "unsaved-text" } },
    { type: "image", mimeType: "image/png", data: pixel }
  ])
  expect(reply.text).toBe("done")
  for (const part of ["linked-text", "unsaved-text", pixel]) expect(String(mock.requests[0].raw)).toContain(part)
  expect(editor.calls()).toMatchObject([
    { title: "Agent Ask", status: "completed" },
    { title: "general-purpose: mcp__ed__ping", content: [{ content: { text: "````\n``` 13\n````" } }] }
  ])
  await expect(session.prompt([{ type: "audio", mimeType: "audio/wav", data: "" }])).rejects.toThrow("not this audio")
  expect((await noeta("log", session.sessionId, "--json")).stdout).not.toContain("editor-secret")

  const cost = () => editor.ofKind("usage_update").at(-1).cost.amount
  const withSubAgent = cost()
  await editor.open("session/load", { sessionId: session.sessionId })
  expect(cost()).toBeCloseTo(withSubAgent, 9)
})

it.for(places)("asks questions in text, and plans as permission requests, %s", async (place, context) => {
  const options = ["red", "blue"].map((label) => ({ label, description: "" }))
  const questions = ["Door?", "Walls?", "Roof?"].map((question) => ({
    question,
    header: "h",
    options,
    multiSelect: question === "Walls?"
  }))
  const script = [call("AskUserQuestion", { questions }), call("ExitPlanMode", { plan: "Paint **it**" }), "painting"]
  const { sandbox, mock } = await setUp(context, script)
  const connect = await editorsAt(place, context, sandbox)
  const editor = await connect({
    args: ["acp", "--permission-mode", "plan"],
    choose: () => "acceptEdits"
  })
  const first = await editor.open("session/new")
  expect(await first.prompt("paint")).toMatchObject({
    stopReason: "end_turn",
    text: expect.stringContaining("**Door?**\n\n1. red\n2. blue")
  })
  // The question outlives the session's first opening.
  const session = await editor.open("session/resume", { sessionId: first.sessionId })
  expect(await session.prompt("2\n1, 2\nthatch")).toMatchObject({
    stopReason: "end_turn",
    text: expect.stringMatching(/painting$/)
  })
  expect(mock.requests[1].lastResult).toBe("Door?\n> blue\n\nWalls?\n> red, blue\n\nRoof?\n> thatch")
  expect(editor.requests).toMatchObject([
    { toolCall: { kind: "switch_mode", content: [{ content: { text: "Paint **it**" } }] } }
  ])
  expect(editor.ofKind("current_mode_update")).toMatchObject([{ currentModeId: "acceptEdits" }])
})

it.for(places)("cancels, and reports failures and waits, %s", async (place, context) => {
  const sleep = (name) => bash(`echo $$ > ${name}; echo waiting; exec sleep 60`)
  const script = [
    sleep("first"),
    bash("touch never"),
    { status: 400, message: "bad day" },
    { stopReason: "refusal" },
    { status: 429, type: "rate_limit_error", message: "spent", headers: { "retry-after": "7200" } },
    sleep("last")
  ]
  const { sandbox, appears } = await setUp(context, script)
  const choose = ({ toolCall }) => (/sleep/.test(toolCall.title) ? "allow" : session.cancel())
  const connect = await editorsAt(place, context, sandbox)
  const editor = await connect({ choose })
  const session = await editor.open("session/new")
  const running = session.prompt("wait")
  await editor.hears(() => editor.calls()[0]?.content?.[0]?.content.text.includes("waiting"))
  await session.cancel()
  expect(await running).toEqual({ stopReason: "cancelled", text: "" })
  expect([isRunning(await appears("first")), editor.calls()[0].status]).toEqual([false, "failed"])

  expect((await session.prompt("touch")).stopReason).toBe("cancelled")
  await expect(session.prompt("fail")).rejects.toThrow("bad day")
  expect((await session.prompt("refuse")).stopReason).toBe("refusal")

  const limited = session.prompt("more")
  await editor.hears(() => /spent.*trying again at .*\d:\d\d/.test(editor.textOf("agent_message_chunk")))
  await session.cancel()
  await limited

  // Only a server's turn outlives its editor.
  session.prompt("wait again").catch(() => {})
  const pid = await appears("last")
  expect([(await editor.close()).code, isRunning(pid)]).toEqual([0, place !== "locally"])
})

it("joins the deltas of a burst, but not its first, and loses no text", async (context) => {
  const text = Array.from({ length: 10_000 }, (_, n) => `${n} `)
  const { sandbox } = await setUp(context, [{ text }])
  const editor = await openEditor(context, sandbox)
  const session = await editor.open("session/new")
  expect((await session.prompt("count")).text).toBe(text.join(""))
  const chunks = editor.ofKind("agent_message_chunk")
  expect(chunks[0].content.text).toBe(text[0])
  expect(chunks.length).toBeLessThan(text.length / 10)
})
