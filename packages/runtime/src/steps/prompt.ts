import { Noticed } from "@noeta/protocol/core-records"
import type { StoreError } from "@noeta/protocol/errors"
import type { MessageItem } from "@noeta/protocol/inbox"
import type { ContentBlock } from "@noeta/protocol/message"
import { failed, type Outcome } from "@noeta/protocol/outcome"
import * as Effect from "effect/Effect"
import { commandsIn, invocationOf } from "../commands.ts"
import * as Eager from "../eager.ts"
import { HeldWrites } from "../held-writes.ts"
import { eachPlugin, runHook } from "../hooks.ts"
import type { Hook } from "../plugin.ts"
import type { Run } from "../run.ts"
import { storedBlocks, storedText } from "../stored-text.ts"
import { taskHandle } from "../task-handle.ts"
import type { Task } from "../task.ts"

type Delivery = { readonly content?: ReadonlyArray<ContentBlock>; readonly output?: string }

const expand = Eager.fn(function* (task: Task, message: MessageItem) {
  const invocation = invocationOf(message)
  const commands = invocation
    ? yield* commandsIn(task.plugins, task.state.config.cwd, { task, name: invocation.name })
    : []
  const command = commands.find(({ name }) => name === invocation?.name)
  if (!command || !invocation) return {}
  const result = yield* command.run(task, invocation.args)
  if ("output" in result) return { content: [], output: storedText(task.plugins, result.output) }
  const prompt = typeof result.prompt === "string" ? result.prompt.trim() || command.name : result.prompt
  return { content: [...storedBlocks(task.plugins, prompt), ...message.content.slice(1)] }
})

const deliver: (task: Task, message: MessageItem) => Hook<Delivery> = Eager.fn(function* (
  task: Task,
  message: MessageItem
) {
  const delivery: Delivery = yield* runHook("A command", () => expand(task, message))
  if (delivery.output === undefined) yield* eachPlugin(task, "onPrompt", (hook) => hook(task, message))
  return delivery
})

/** Passes a queued message to the model, or runs it as a command. It returns an outcome if that ends the turn. */
export const prompt: (run: Run, message: MessageItem) => Effect.Effect<Outcome | undefined, StoreError> = Eager.fn(
  function* (run: Run, message: MessageItem) {
    const { journal } = run
    const steers = journal.state.turn !== undefined
    const held = new HeldWrites(run)
    const delivered = yield* Effect.either(deliver(taskHandle(run, held), message))
    if (delivered._tag === "Right") {
      const { content, output } = delivered.right
      held.release({ type: "Prompted", messageId: message.id, content }, "before")
      return output === undefined ? undefined : ({ status: "done", answer: output } as const)
    }
    const error = delivered.left
    if (error._tag === "StoreError") return yield* error
    journal.append({ type: "Prompted", messageId: message.id, content: [] })
    if (!steers) return failed(error.code, error.message)
    // A refused aside is no reason to fail the work in hand.
    journal.append(Noticed.make({ level: "error", text: error.message }))
    return undefined
  }
)
