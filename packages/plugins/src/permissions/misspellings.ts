import { builtInNames } from "@noeta/protocol/tool-names"
import type { Hook } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import { toolsOf } from "@noeta/runtime/tools"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { ForeignName } from "./terms.ts"

/** Claude Code has, or once had, these tools. Settings and scripts that were made for it name them. */
const claudeCodeTools =
  `AgentOutputTool Artifact BashOutputTool Brief Computer Config EnterWorktree ExitWorktree KillBash
  KillShell ListAgents LS LSP MCPSearch Monitor NotebookRead PowerShell PushNotification RemoteTrigger REPL SendMessage
  SendUserFile SendUserMessage SlashCommand TaskCreate TaskGet TaskList TaskOutput TaskUpdate TeamCreate TeamDelete
  TodoRead WaitForMcpServers`.split(/\s+/)

/** Whether so many added, dropped or changed letters turn one name into the other. */
const within = (edits: number, a: string, b: string): boolean => {
  if (a === b) return true
  if (a[0] === b[0]) return within(edits, a.slice(1), b.slice(1))
  return (
    edits > 0 &&
    (within(edits - 1, a.slice(1), b) || within(edits - 1, a, b.slice(1)) || within(edits - 1, a.slice(1), b.slice(1)))
  )
}

const closest = (tool: string, names: ReadonlyArray<string>): string | undefined =>
  [0, 1, 2].flatMap((edits) => names.filter((name) => within(edits, name.toLowerCase(), tool.toLowerCase())))[0]

/** A warning for each name that stands for no tool, and so leaves its rule without effect. */
export const misspellings: (task: Task, names: ReadonlyArray<ForeignName>) => Hook<ReadonlyArray<string>> =
  Effect.fnUntraced(function* (task, names) {
    const tools = yield* Effect.forEach(task.plugins, (plugin) => toolsOf(task, plugin.tools))
    const present = [...builtInNames, ...tools.flat().map(({ name }) => name)]
    const unknown = names.filter(({ tool }) => !present.includes(tool) && !claudeCodeTools.includes(tool))
    return Arr.dedupeWith(unknown, (a, b) => a.tool === b.tool).flatMap(({ tool, source, mayBeAbsent }) => {
      const meant = closest(tool, present)
      if (!meant && mayBeAbsent) return []
      return `${source()}: no tool is named ${tool}${meant ? `; did you mean ${meant}?` : ""}`
    })
  })
