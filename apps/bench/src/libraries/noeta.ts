import { join } from "node:path"
import { pathToFileURL } from "node:url"
import type * as Sdk from "@noeta/sdk/index"
import { z } from "zod"
import { finalAnswer, type Library } from "./library.ts"

/** The built library, on SQLite at synchronous=FULL. The tool is not retry-safe, so each step waits for a flush. */
export const noeta: Library = async ({ from, directory, steps, probe }) => {
  const { Client, tool }: typeof Sdk = await import(pathToFileURL(join(from, "dist/lib/index.js")).href)
  const inputSchema = z.object({ i: z.number() })
  const allowedTools = [tool({ name: "probe", version: "1", description: "Probes", inputSchema, invoke: probe })]
  const provider: Sdk.LLMProvider = {
    modelInfo: { contextWindow: 10_000_000 },
    complete: ({ messages: { length } }) =>
      length > 2 * steps
        ? finalAnswer
        : { content: [{ type: "tool_call", id: "", name: "probe", input: { i: length } }] }
  }
  const client = new Client(
    { systemPrompt: "Probe.", allowedTools },
    { provider, workspaceDir: directory, hostConfig: { store: join(directory, "store.db") } }
  )
  await client.taskStreams()
  return { run: async () => String((await client.start({ goal: "go" })).answer), close: () => client.shutdown() }
}
