import { InstructionsShown } from "@noeta/protocol/capabilities/instructions"
import type { ReplyBlock } from "@noeta/protocol/message"
import type { ToolMeta } from "@noeta/protocol/tool-meta"
import type { Projection } from "@noeta/runtime/state"
import { Mentioned } from "../mentions/record.ts"

/** `digests` are of the versions that the model has, by path. `triggers` are the touches that brought files in. */
export const shown: Projection<{
  readonly digests: Readonly<Record<string, string>>
  readonly triggers: ReadonlyArray<string>
}> = {
  name: "instructions",
  version: 1,
  initial: { digests: {}, triggers: [] },
  reads: ["Compacted", "Recorded"],
  reduce: (value, { event }) => {
    if (event.type === "Compacted") return { ...value, digests: {} }
    const news = InstructionsShown.match(event)
    if (!news) return value
    const kept = Object.entries(value.digests).filter(([path]) => !news.withdrawn.includes(path))
    return {
      digests: Object.fromEntries([...kept, ...news.files.map(({ path, digest }) => [path, digest])]),
      triggers: [...new Set([...value.triggers, ...news.triggers])]
    }
  }
}

interface Touch {
  readonly path: string
  readonly callId?: string | undefined
}

const touchOf = (block: ReplyBlock): Touch | undefined => {
  if (block.type !== "tool_call") return undefined
  const { file_path, notebook_path } = (block.input ?? {}) as Record<string, unknown>
  const path = file_path ?? notebook_path
  return typeof path === "string" ? { path, callId: block.id } : undefined
}

/** The files that were read, changed or mentioned since the last model call, with their paths as written. */
export const touches: Projection<ReadonlyArray<Touch>> = {
  name: "instructions/touches",
  version: 1,
  initial: [],
  reads: ["ModelReplied", "ToolFinished", "Recorded"],
  reduce: (value, { event }) => {
    switch (event.type) {
      case "ModelReplied": {
        const touched = event.content.map(touchOf).filter((touch) => touch !== undefined)
        return touched.length + value.length === 0 ? value : touched
      }
      case "ToolFinished": {
        if (event.isError) return value.length === 0 ? value : value.filter(({ callId }) => callId !== event.callId)
        const changes = (event.meta as ToolMeta | undefined)?.changes
        return Array.isArray(changes) ? [...value, ...changes.map(({ path }) => ({ path: String(path) }))] : value
      }
      default: {
        const mentioned = Mentioned.match(event)
        return mentioned ? [...value, { path: mentioned.path }] : value
      }
    }
  }
}
