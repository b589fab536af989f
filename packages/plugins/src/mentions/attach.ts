import { text, textOf } from "@noeta/protocol/message"
import type { Hook } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import { ToolError } from "@noeta/runtime/tool"
import { expandHome } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import { join, resolve } from "node:path"
import { concealedFrom } from "../instructions/task-view.ts"
import { entriesOf, statOf } from "../instructions/text-file.ts"
import { blocksOf, callTool, requireAllowed } from "./host-call.ts"
import { Mentioned } from "./record.ts"
import { referencesIn } from "./references.ts"

const maxMentions = 20
const maxCharacters = 200_000
const maxEntries = 200

interface Mention {
  readonly path: string
  readonly isDirectory: boolean
  readonly lines?: { readonly offset: number; readonly limit: number } | undefined
}

/** `a.ts#L10-20` names lines, unless a file has that very name. What names no file is not a mention. */
const mentionOf = (written: string, locate: (path: string) => string): Mention | undefined => {
  const stats = statOf(locate(written))
  if (stats) return { path: locate(written), isDirectory: stats.isDirectory() }
  const [, file, first, last = first] = /^(.+)#L([1-9]\d*)(?:-L?(\d+))?$/.exec(written) ?? []
  if (!file || !statOf(locate(file))?.isFile()) return undefined
  const lines = { offset: Number(first), limit: Math.max(1, Number(last) - Number(first) + 1) }
  return { path: locate(file), isDirectory: false, lines }
}

const listDirectory = Effect.fnUntraced(function* (task: Task, path: string) {
  yield* requireAllowed(task, "Read", { file_path: path })
  const concealed = yield* concealedFrom(task)
  const names = entriesOf(path)
    .filter(({ name }) => !concealed(join(path, name)))
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
  const more = names.length > maxEntries ? [`[and ${names.length - maxEntries} more]`] : []
  return [
    text(
      [
        `The user mentioned the directory ${path}. Hidden entries aside, it holds:`,
        ...names.slice(0, maxEntries),
        ...more
      ].join("\n")
    )
  ]
})

const readFile = Effect.fnUntraced(function* (task: Task, { path, lines }: Mention) {
  const callId = `${task.id}-mention-${task.state.seq}`
  const result = yield* callTool(task, { plugin: "files", name: "Read", input: { file_path: path, ...lines }, callId })
  yield* task.record(Mentioned.make({ path }))
  return [text(`The user mentioned ${path}. This is what Read gives for it:`), ...blocksOf(result)]
})

const attachAll = Effect.fnUntraced(function* (task: Task, mentions: ReadonlyArray<Mention>) {
  let characters = 0
  for (const [index, mention] of mentions.entries()) {
    if (index === maxMentions || characters > maxCharacters) {
      return yield* task.notify(
        "warning",
        `One message holds only so much: ${mentions.length - index} of its mentions were not attached.`
      )
    }
    const reading = mention.isDirectory ? listDirectory(task, mention.path) : readFile(task, mention)
    yield* reading.pipe(
      Effect.flatMap((blocks) => {
        characters += textOf(blocks).length
        return task.note("mention", blocks)
      }),
      Effect.catchIf(
        (error) => error instanceof ToolError,
        ({ message }) => task.notify("warning", `${mention.path} was not attached: ${message}`)
      )
    )
  }
})

/** Notes the content of each file and directory that a text mentions. */
export const attachMentions = (task: Task, source: string, userHome: string): Hook => {
  const locate = (path: string): string => resolve(task.state.config.cwd, expandHome(path, userHome))
  const found = referencesIn(source).flatMap(
    (spellings) => spellings.map((written) => mentionOf(written, locate)).find(Boolean) ?? []
  )
  if (found.length === 0) return Effect.void
  return attachAll(task, [...new Map(found.map((mention) => [JSON.stringify(mention), mention])).values()])
}
