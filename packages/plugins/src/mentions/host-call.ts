import type { StoreError } from "@noeta/protocol/errors"
import { type ContentBlock, text, textOf } from "@noeta/protocol/message"
import * as Eager from "@noeta/runtime/eager"
import type { Hook } from "@noeta/runtime/plugin"
import type { Task, TurnFailure } from "@noeta/runtime/task"
import { type Tool, ToolError, type ToolResult } from "@noeta/runtime/tool"
import { toolsOf } from "@noeta/runtime/tools"
import * as Effect from "effect/Effect"

/** One plugin's tool, if this task has it. */
export const toolOf = (task: Task, plugin: string, name: string): Hook<Tool | undefined> => {
  const owner = task.plugins.find((other) => other.name === plugin)
  return Eager.map(toolsOf(task, owner?.tools), (all) => all.find((tool) => tool.name === name))
}

/** Gives the input to use, which a guard may have rewritten. Nobody can be asked in the middle of a prompt, so an ask refuses too. */
export const requireAllowed = (task: Task, name: string, input: unknown): Effect.Effect<unknown, ToolError> =>
  Effect.flatMap(task.judge(name, input), (verdict) =>
    verdict.type === "allow"
      ? Effect.succeed(verdict.input)
      : new ToolError({ message: verdict.type === "ask" ? `it needs approval (${verdict.reason})` : verdict.reason })
  )

/** Makes a call in the host's own name, if the guards allow it outright. An error result fails. */
export const callTool: (
  task: Task,
  call: { readonly plugin: string; readonly name: string; readonly input: unknown; readonly callId: string }
) => Effect.Effect<ToolResult, ToolError | TurnFailure | StoreError> = Effect.fnUntraced(function* (task, call) {
  const { name, callId } = call
  const tool = yield* toolOf(task, call.plugin, name)
  if (!tool) return yield* new ToolError({ message: `this task has no ${name} tool` })
  const input = yield* tool.decode(yield* requireAllowed(task, name, call.input))
  const intent = tool.prepare ? yield* tool.prepare(input, { task, callId, intent: undefined }) : undefined
  const result = yield* tool.run(input, { task, callId, intent })
  if ("park" in result) return yield* new ToolError({ message: `${name} had to wait` })
  return result.isError ? yield* new ToolError({ message: textOf(blocksOf(result)) }) : result
})

export const blocksOf = ({ content }: ToolResult): ReadonlyArray<ContentBlock> =>
  typeof content === "string" ? [text(content)] : content
