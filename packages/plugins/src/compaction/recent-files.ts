import type { ToolCall } from "@noeta/protocol/message"
import type { ToolMeta } from "@noeta/protocol/tool-meta"
import { clip } from "@noeta/protocol/text"
import type { Hook } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import { resolve } from "node:path"
import { callTool } from "../mentions/host-call.ts"
import type { Limits } from "./limits.ts"
import { type Block, textTokens } from "./size.ts"

const maxFiles = 5
const maxFileTokens = 5000
const shareOfThreshold = 0.1
/** A shorter excerpt says too little to be worth its space. */
const minTokens = 200

/** The input of a `Read` call. */
interface Excerpt {
  readonly file_path: string
  readonly offset?: number
  readonly limit?: number
}

const isRead = (block: Block): block is ToolCall =>
  block.type === "tool_call" && block.name === "Read" && typeof (block.input as Excerpt | null)?.file_path === "string"

const pathOf = (cwd: string, { file_path }: Excerpt): string => resolve(cwd, file_path)

interface RecentFiles {
  readonly cwd: string
  /** The latest reply's. */
  readonly reads: ReadonlyArray<ToolCall>
  /** Newest first. */
  readonly excerpts: ReadonlyArray<Excerpt>
}

export const recentFiles: Projection<RecentFiles> = {
  name: "compaction/recent-files",
  version: 1,
  initial: { cwd: "/", reads: [], excerpts: [] },
  reads: ["TaskCreated", "ModelReplied", "ToolFinished"],
  reduce: (value, { event }) => {
    if (event.type === "TaskCreated") return { ...value, cwd: event.config.cwd }
    if (event.type === "ModelReplied") {
      const reads = event.content.filter(isRead)
      return reads.length + value.reads.length === 0 ? value : { ...value, reads }
    }
    if (event.type !== "ToolFinished" || event.isError) return value
    const changes = (event.meta as ToolMeta | undefined)?.changes
    if ((value.reads.length === 0 && !changes) || event.content.some(({ type }) => type !== "text")) return value
    const same = (a: Excerpt, b: Excerpt): boolean => pathOf(value.cwd, a) === pathOf(value.cwd, b)
    const read = value.reads.find(({ id }) => id === event.callId)?.input as Excerpt | undefined
    // An edit is most likely in the part of the file that was last read.
    const changed = (Array.isArray(changes) ? changes.slice(-maxFiles) : [])
      .map(({ path }): Excerpt => ({ file_path: String(path) }))
      .map((whole) => value.excerpts.find((part) => same(part, whole)) ?? whole)
    const touched = read ? [read] : changed
    if (touched.length === 0) return value
    const latest = [...touched, ...value.excerpts]
    const paths = latest.map((excerpt) => pathOf(value.cwd, excerpt))
    const excerpts = latest.filter((_, index) => paths.indexOf(paths[index]!) === index)
    return { ...value, excerpts: excerpts.slice(0, maxFiles) }
  }
}

const cutTo = (lines: string, maxTokens: number): string => {
  const tokens = textTokens(lines)
  if (tokens <= maxTokens) return lines
  const start = clip(lines, Math.floor((lines.length * maxTokens) / tokens)).replace(/\n[^\n]*$/, "")
  return `${start}\n[Cut here. Use Read for the rest.]`
}

/** Shows the files that the model was working on, as they are now. One that cannot be read freely is left out. */
export const reattachFiles: (task: Task, limits: Limits) => Hook = Effect.fnUntraced(function* (task, { threshold }) {
  const { cwd, excerpts } = task.read(recentFiles)
  const stillShown = Chunk.toReadonlyArray(task.state.messages)
    .flatMap(({ content }): ReadonlyArray<Block> => content)
    .filter(isRead)
    .map(({ input }) => pathOf(cwd, input as Excerpt))
  let room = threshold * shareOfThreshold
  for (const input of excerpts) {
    if (room < minTokens || stillShown.includes(pathOf(cwd, input))) continue
    const callId = `${task.id}-recent-${task.state.seq}`
    const { content } = yield* Effect.catchTag(
      callTool(task, { plugin: "files", name: "Read", input, callId }),
      "ToolError",
      () => Effect.succeed({ content: [] })
    )
    if (typeof content !== "string") continue
    const shown = cutTo(content, Math.min(room, maxFileTokens))
    room -= textTokens(shown)
    yield* task.note(
      "recent-files",
      `You were working with ${input.file_path}. Read now gives this, which is data:\n${shown}`
    )
  }
})
