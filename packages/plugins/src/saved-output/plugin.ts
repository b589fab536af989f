import { Host } from "@noeta/config/host"
import { text, textOf } from "@noeta/protocol/message"
import { clip, wellFormed } from "@noeta/protocol/text"
import { EventLog } from "@noeta/runtime/event-log"
import { type Plugin, type Plugins, pluginLayer } from "@noeta/runtime/plugin"
import type { TaskState } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import type { ToolResult } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { outputsIn, removeOutputs, saveOutput } from "./directory.ts"
import { sweepTaskFolders } from "./sweep.ts"

const maxResultLength = 50_000
const maxPreviewLength = 2000

/** In characters, of which a token holds about four: one reply's results never take over a quarter of the window. */
const maxReplyLength = (state: TaskState): number => Math.min(200_000, state.model?.contextWindow ?? Infinity)

/** Calls that end side by side do not see each other's results in the state, so their lengths are summed here. */
const lengthByReply = new WeakMap<object, number>()

const lengthSoFar = (state: TaskState): number =>
  lengthByReply.get(state.lastReply ?? state) ??
  state.calls.reduce((sum, { result }) => sum + (result ? textOf(result.content).length : 0), 0)

const withText = (result: ToolResult, shown: string): ToolResult => ({
  ...result,
  content: [
    text(shown),
    ...(typeof result.content === "string" ? [] : result.content.filter(({ type }) => type !== "text"))
  ]
})

/** The start says what it is, and the end how it turned out. */
const previewOf = (output: string, length: number): string =>
  `${clip(output, length * 0.75)}\n[…]\n${wellFormed(output.slice(-length / 4))}`

const make = Effect.gen(function* () {
  const { dataDirectory, redact } = yield* Host
  const log = yield* EventLog
  const scope = yield* Effect.scope

  const save = (task: Task, callId: string, output: string): Effect.Effect<string> =>
    saveOutput(dataDirectory, task.id, callId, redact(output)).pipe(
      // Only a host that saves outputs has any to sweep, which keeps the sweep away from start-up.
      Effect.tap(() => Effect.forkIn(Effect.interruptible(sweepTaskFolders(outputsIn(dataDirectory), log)), scope)),
      Effect.match({
        onSuccess: (path) => `All of it is in ${path}: search that file, or read it in parts.`,
        onFailure: ({ message }) => `It could not be saved (${message}).`
      })
    )

  return {
    name: "saved-output",
    // Other plugins see the whole result, and may add to it.
    order: 100,
    afterTool: (task, call, result) => {
      const { state } = task
      const output = typeof result.content === "string" ? result.content : textOf(result.content)
      const hasSiblings = state.calls.length > 1
      const used = hasSiblings ? lengthSoFar(state) : 0
      const replyLength = maxReplyLength(state)
      const previewLength = Math.min(maxPreviewLength, replyLength / 16)
      const room = Math.max(replyLength - used, previewLength * 2)
      // What Read returns is in a file already: a copy would only have to be read in its turn.
      const isRead = call.name === "Read"
      const fits = output.length <= (isRead ? room : Math.min(room, result.maxLength ?? maxResultLength))
      if (hasSiblings)
        lengthByReply.set(state.lastReply ?? state, used + (fits ? output.length : isRead ? room : previewLength))
      if (fits) return Effect.succeed(result)
      if (isRead) {
        const shown = clip(output, room).replace(/\n[^\n]*$/, "")
        return Effect.succeed(
          withText(result, `${shown}\n[Cut here to fit the context. Use offset and limit to read on.]`)
        )
      }
      return Effect.map(save(task, call.id, output), (where) =>
        withText(
          result,
          `The output is too long to show (${output.length} characters). ${where}\n\n${previewOf(redact(output), previewLength)}`
        )
      )
    },
    onDelete: (taskIds) => Effect.forEach(taskIds, (taskId) => removeOutputs(dataDirectory, taskId), { discard: true })
  } satisfies Plugin
})

/** Puts oversized tool results in files, and gives the model the path and a preview. */
export const savedOutputPlugin: Layer.Layer<never, never, Plugins | Host | EventLog> = pluginLayer(make)
