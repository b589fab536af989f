import { once } from "node:events"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { text } from "@noeta/protocol/message"
import { reminder } from "@noeta/protocol/text"
import { aliases, catalog, defaultModels } from "@noeta/providers/catalog"
import { httpTransport } from "@noeta/providers/http"
import { inProcessProvider } from "@noeta/providers/in-process"
import { makeRouter } from "@noeta/providers/router"
import { endpointOf } from "@noeta/providers/wire/connection"
import { codeBlocks } from "@noeta/testkit/docs"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest"
import { readTool, requestFor, run, startMock, user } from "./helpers.ts"

const scratch = mkdtempSync(join(tmpdir(), "noeta-models-"))
afterAll(() => rmSync(scratch, { recursive: true }))

const page = readFileSync(new URL("../../../docs/models.md", import.meta.url), "utf8")
const keyless = { name: "default", family: "anthropic" } as const
const ask = (provider, id, more?) =>
  provider.resolve(id).pipe(
    Effect.flatMap((model) => provider.prepare(requestFor(model, more))),
    Effect.flatMap((call) => call.send(() => {}))
  )

const listen = async (handle) => {
  const server = createServer(handle)
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close().closeAllConnections())
  return { server, url: `http://127.0.0.1:${server.address().port}` }
}

describe("the catalog", () => {
  const router = makeRouter({ routes: [keyless] })

  it("is what the manual says", () => {
    const rows = catalog.map(({ id, contextWindow, maxOutputTokens, prices }) => {
      const alias = [...aliases].find(([, target]) => target === id)?.[0]
      const limits = [contextWindow, maxOutputTokens].map((count) => count.toLocaleString("en"))
      return `| \`${id}\` |${alias ? ` \`${alias}\`` : ""} | ${[...limits, ...Object.values(prices)].join(" | ")} |`
    })
    expect(page.match(/^\| `(claude|gpt)-.*/gm)).toEqual(rows)
  })

  it.each([
    " Opus",
    "anthropic/claude-opus-5.5",
    "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    ...Object.values(defaultModels)
  ])("knows %j", async (id) => expect((await run(router.resolve(id))).priced).toBe(true))

  it("takes any other id, and warns once", async () => {
    const onWarning = vi.fn()
    const warning = makeRouter({ routes: [keyless], onWarning })
    await run(Effect.all([warning.resolve("constructor"), warning.resolve("opus")]))
    expect(await run(warning.resolve("constructor"))).toMatchObject({ contextWindow: 128_000, priced: false })
    expect(onWarning.mock.calls).toEqual([[expect.stringMatching(/constructor.*128000.*counted as 0/)]])
  })
})

describe("routing", () => {
  it("never lists a lone route's models before a request", async () => {
    const mock = await startMock(["ok"], { models: ["m"] })
    await run(ask(makeRouter({ routes: [{ ...keyless, baseUrl: mock.url }] }), "m"))
    expect([mock.requests.length, mock.otherRequests]).toEqual([1, []])
  })

  it("goes by table, then listing, then default, and keeps listings for a day", async () => {
    const [first, second, silent] = await Promise.all([
      startMock(() => "first"),
      startMock(() => "second", { models: ["named", { id: "listed", max_model_len: 8000 }] }),
      startMock(() => "third", { models: ["unknown"] })
    ])
    const routes = [
      { ...keyless, baseUrl: first.url },
      { name: "second", family: "openai_compat", baseUrl: second.url },
      { name: "third", family: "openai_responses", baseUrl: silent.url, listModels: false, models: ["named", "haiku"] }
    ] as const
    const fresh = () => makeRouter({ routes, cacheDirectory: join(scratch, "cache") })
    await Effect.gen(function* () {
      const router = fresh()
      const replies = yield* Effect.forEach(["named", "claude-haiku-5-5", "listed", "unknown"], (id) => ask(router, id))
      expect(replies.map((reply) => reply.content[0].text)).toEqual(["third", "third", "second", "first"])
      expect(first.otherRequests).toEqual(["GET /v1/models"])
      expect(yield* fresh().resolve("listed")).toMatchObject({ provider: "second", contextWindow: 8000 })
      expect(second.otherRequests).toEqual(["GET /models"])
      yield* TestClock.adjust("25 hours")
      const offered = (yield* fresh().models).map(({ id, provider }) => `${provider}/${id}`)
      expect(offered).toEqual(
        expect.arrayContaining(["third/named", "second/listed", "default/claude-opus-5-5", "stub/stub"])
      )
      expect([second.otherRequests.length, silent.otherRequests.length]).toEqual([2, 0])
    }).pipe(Effect.provide(TestContext.TestContext), run)
  })

  it("sends a vendor's model to that vendor, and OpenAI's newest to Responses", async () => {
    const router = makeRouter({ routes: [keyless, { name: "openai", family: "openai_compat" }] })
    expect(await run(router.resolve("gpt-4o"))).toMatchObject({ provider: "openai", family: "openai_compat" })
    expect(await run(router.resolve("gpt-5.4"))).toMatchObject({ provider: "openai", family: "openai_responses" })
  })

  it.each([
    [keyless, "set ANTHROPIC_API_KEY or NOETA_API_KEY"],
    [{ name: "work", family: "openai_responses" }, "set OPENAI_API_KEY, or api_key under [providers.work]"]
  ])("names the missing key of %j", async (route, words) => {
    const error = await run(Effect.flip(ask(makeRouter({ routes: [route] }), "m")))
    expect(error).toMatchObject({ reason: "auth", retryable: false, message: expect.stringContaining(words) })
  })

  it("rebuilds a request for a provider that is gone, but cannot send it", async () => {
    const model = await run(makeRouter({ routes: [keyless] }).resolve("opus"))
    const call = await run(makeRouter({ routes: [] }).prepare(requestFor(model)))
    expect(JSON.parse(Buffer.from(call.body()).toString()).model).toBe("claude-opus-5-5")
    expect((await run(Effect.flip(call.send(() => {})))).message).toContain("not configured here")
  })

  it.each([
    ["anthropic", "http://h/v1/", "/messages", "http://h/v1/messages"],
    ["anthropic", "http://h/api/anthropic", "/messages", "http://h/api/anthropic/v1/messages"],
    ["openai_compat", "http://u:p@h/v1/chat/completions", "/models", "http://h/v1/models"],
    [
      "openai_responses",
      "http://h/openai/responses?api-version=1",
      "/responses",
      "http://h/openai/responses?api-version=1"
    ]
  ])("%s at %s", (family, baseUrl, path, url) =>
    expect(endpointOf({ name: "n", family, baseUrl }, path).href).toBe(url)
  )

  it("reads an error body of any shape, and logs in as the URL says", async () => {
    const { url } = await listen((request, response) =>
      response
        .writeHead(400)
        .end(JSON.stringify({ detail: `context length; ${atob(request.headers.authorization.slice(6))}` }))
    )
    const baseUrl = url.replace("//", "//me:pass%40word@")
    const error = await run(
      Effect.flip(ask(makeRouter({ routes: [{ ...keyless, family: "openai_compat", baseUrl }] }), "m"))
    )
    expect(error).toMatchObject({
      reason: "context_overflow",
      message: expect.stringMatching(/length; me:\[hidden\]$/)
    })
  })
})

describe("the models file", () => {
  const example = codeBlocks("docs/models.md", "jsonc")[0]
  const resolveWith = (source, id = "qwen3-coder") => {
    const modelsFile = join(scratch, "models.json")
    writeFileSync(modelsFile, source)
    const routes = [keyless, { name: "other", family: "openai_compat" }] as const
    return makeRouter({ routes, modelsFile }).resolve(id)
  }

  it.each([example, `\uFEFF${example.replaceAll("\n", "\r\n")}`, example.replace("}\n  ]", "},\n  ]")])(
    "reads the manual's example, however it is saved (%#)",
    async (source) =>
      expect(await run(resolveWith(source))).toMatchObject({
        contextWindow: 262_144,
        maxOutputTokens: 32_768,
        vision: false,
        priced: true,
        traits: { prices: { input: 0.2, output: 0.8, cacheRead: 0.02 } }
      })
  )

  it("overrides the catalog field by field, and routes", async () => {
    const source = JSON.stringify({ models: [{ id: "opus", context_window: 5000, provider: "other" }] })
    const expected = { contextWindow: 5000, maxOutputTokens: 128_000, provider: "other" }
    expect(await run(resolveWith(source, "claude-opus-5-5"))).toMatchObject(expected)
  })

  it.each([
    ['{\n"models": [\n{"id" "a"}]}', "line 3"],
    ['{"models": [{"id": "a", "context_window": "big"}]}', "models.0.context_window"],
    ['{"models": [{"id": "a", "contextWindow": 1}]}', "models.0.contextWindow"],
    ['{"models": [{"id": "a"}, {"id": "a"}]}', "a is listed twice"],
    ['{"models": [{"id": "a", "provider": "nope"}]}', "choose from default, other"],
    ["[]", "models"]
  ])("refuses %j", async (source, words) =>
    expect((await run(Effect.flip(resolveWith(source)))).message).toMatch(new RegExp(`models.json: .*${words}`))
  )

  it("says when it is missing, and the stub still works", async () => {
    const router = makeRouter({ routes: [keyless], modelsFile: join(scratch, "none.json") })
    expect((await run(Effect.flip(router.resolve("opus")))).message).toContain("no such file")
    expect((await run(router.resolve("stub"))).family).toBe("stub")
  })
})

describe("the stub", () => {
  const tools = ["Read", "Glob", "Grep", "Bash", "Write"].map((name) => ({ ...readTool, name }))
  const say = async (...messages) =>
    (await run(ask(makeRouter({ routes: [keyless] }), "stub", { tools, messages }))).content[0]
  const result = (output, isError = false) =>
    user({ type: "tool_result", callId: "c", content: [text(output)], isError })

  it("follows each prompt in the manual", async () => {
    const rows = [...page.matchAll(/^\| `(.+)` \| (\w+) \|$/gm)]
    expect(rows).toHaveLength(tools.length)
    for (const [, prompt, name] of rows)
      expect(await say(user(reminder("run nothing"), prompt))).toMatchObject({ name })
  })

  it("takes steps in turn, stops at a failure, and says what it is", async () => {
    const prompt = user('Write "a b" to n.txt, then run if true; then ls; fi')
    expect((await say(prompt)).input).toEqual({ file_path: "n.txt", content: "a b\n" })
    expect((await say(prompt, result("one"))).input).toEqual({ command: "if true; then ls; fi" })
    expect((await say(prompt, result("one"), result("two"))).text).toMatch(/offline stub.*one.*two/s)
    expect((await say(prompt, result("denied", true))).text).toMatch(/failed.*denied/s)
    expect((await say(prompt, result("one"), user("hello"))).text).toContain("not a language model")
  })
})

it("gives equal in-process requests one digest, and reads each message once", async () => {
  const provider = inProcessProvider(() => Effect.never)
  const base = requestFor(await run(provider.resolve("m")))
  const digest = async (...messages) => (await run(provider.prepare({ ...base, messages }))).digest
  const reads = vi.fn(() => "a")
  const first = user(Object.defineProperty({ type: "text" }, "text", { get: reads, enumerable: true }))
  const digests = [await digest(first), await digest(first, user("b")), await digest(first, user("c"))]
  expect([new Set(digests).size, reads.mock.calls.length]).toEqual([3, 1])
  expect(await digest(user("a"), user("c"))).toBe(digests[2])
})

describe("the transport", () => {
  const answering = (words) => (request, response) => {
    response.write(`${words} ${request.url} `)
    request.pipe(response)
  }

  it("uses one connection for a whole conversation", async () => {
    const chunk = { choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] }
    const { server, url } = await listen((request, response) =>
      request.resume().on("end", () => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`))
    )
    const connections = vi.fn()
    server.on("connection", connections)
    const router = makeRouter({ routes: [{ ...keyless, family: "openai_compat", baseUrl: url }] })
    for (let step = 0; step < 5; step++) await run(ask(router, "m"))
    expect(connections).toHaveBeenCalledTimes(1)
  })

  it("goes through the proxy, except to this machine and to hosts in NO_PROXY", async () => {
    const proxy = await listen(answering("proxy"))
    const origin = await listen(answering("origin"))
    const lookup = (_, options, done) =>
      done(null, options.all ? [{ address: "127.0.0.1", family: 4 }] : "127.0.0.1", 4)
    const transport = httpTransport({
      http_proxy: proxy.url.replace("http://", ""),
      NO_PROXY: "other.test, .direct.test"
    })
    const post = async (host) => {
      const body = [Buffer.from("a"), Buffer.from("b")]
      return (await transport(`${origin.url.replace("127.0.0.1", host)}/p`, { method: "POST", body, lookup })).text()
    }
    expect(await post("model.test")).toMatch(/^proxy http:\/\/model.test:\d+\/p ab$/)
    expect(await post("a.direct.test")).toBe("origin /p ab")
    expect(await post("127.0.0.1")).toBe("origin /p ab")
  })

  it("asks HTTPS_PROXY for a tunnel, and keeps its password out of the error", async () => {
    const { server, url } = await listen(() => {})
    const asked = once(server, "connect").then(([request, socket]) => {
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n")
      return [request.url, request.headers["proxy-authorization"]]
    })
    const env = { HTTPS_PROXY: url.replace("//", "//me:proxy-secret@") }
    const error = await run(
      Effect.flip(ask(makeRouter({ routes: [{ ...keyless, baseUrl: "https://model.test" }], env }), "m"))
    )
    expect(await asked).toEqual(["model.test:443", `Basic ${btoa("me:proxy-secret")}`])
    expect(error.message).toMatch(/^model.test .*403/)
    expect(error.message).not.toContain("secret")
  })

  it("stops reading at the limit", async () => {
    const { url } = await listen((_, response) => response.write("x".repeat(100_000)))
    expect(await (await httpTransport()(url)).text(5)).toBe("xxxxx")
  })
})
