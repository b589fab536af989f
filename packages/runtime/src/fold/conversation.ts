import type { Compacted, ModelReplied, Primed } from "@noeta/protocol/event"
import { type ContentBlock, type Message, text } from "@noeta/protocol/message"
import { neutralise } from "@noeta/protocol/text"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Chunk from "effect/Chunk"
import type { TaskState } from "../state.ts"
import type { NextState } from "./next-state.ts"

/** Text from people and tools must not pose as the host's. */
export const untrusted = (blocks: ReadonlyArray<ContentBlock>): ReadonlyArray<ContentBlock> =>
  blocks.map((block) => (block.type === "text" ? text(neutralise(block.text)) : block))

export const addToDraft = (state: NextState, blocks: ReadonlyArray<ContentBlock>): void => {
  state.draft = [...state.draft, ...blocks]
}

const messageOf = weakMemo((draft: TaskState["draft"]): Message => ({ role: "user", content: draft }))

/** The draft as a message, which is the same object each time: it is encoded once. */
export const draftMessage = ({ draft }: TaskState): Message | undefined =>
  draft.length === 0 ? undefined : messageOf(draft)

export const sealDraft = (state: NextState): void => {
  const message = draftMessage(state)
  if (!message) return
  state.messages = Chunk.append(state.messages, message)
  state.draft = []
}

export const primed = (state: NextState, { model, system, tools }: Primed): void => {
  const recorded = (name: string): TaskState["tools"] => state.tools.filter((tool) => tool.name === name)
  if (model) state.model = model
  if (system) [state.system, state.systemStale] = [system, false]
  if (tools) state.tools = tools.flatMap((tool) => (typeof tool === "string" ? recorded(tool) : [tool]))
  state.stableFrom = state.messages.length
}

export const replied = (state: NextState, { content, stopReason, usage, costUsd = 0 }: ModelReplied): void => {
  // A reply that a policy wrote has no `ModelCalled` before it to seal the draft.
  if (!state.turn?.attempts) sealDraft(state)
  const calls = content.filter((block) => block.type === "tool_call")
  const empty = content.every((block) => block.type === "thinking")
  if (!empty) {
    const origin = { provider: state.model?.provider ?? "", model: state.model?.id ?? "" }
    state.lastReply = { role: "assistant", content, origin }
    state.messages = Chunk.append(state.messages, state.lastReply)
  }
  if (stopReason !== "interrupted") state.lastUsage = usage
  state.calls = calls.map((call) => ({ call, input: call.input, starts: 0 }))
  state.turn &&= {
    steps: state.turn.steps + 1,
    attempts: 0,
    reply: calls.length > 0 ? undefined : { stopReason, empty },
    nudges: calls.length > 0 ? {} : state.turn.nudges
  }
  state.costUsd += costUsd
  state.steps++
}

const rewrite = (state: NextState, messages: ReadonlyArray<Message>): void => {
  state.messages = Chunk.unsafeFromArray(messages)
  state.stableFrom = messages.length
}

export const compacted = (state: NextState, event: Compacted): void => {
  const kept = Chunk.toReadonlyArray(state.messages).slice(Math.max(0, state.messages.length - event.keep))
  rewrite(state, [{ role: "user", content: event.summary }, ...kept])
  state.lastUsage = undefined
}

export const substituted = (state: NextState, hashes: ReadonlyArray<string>, substitute: string): void => {
  const swap = (block: ContentBlock): ContentBlock =>
    block.type === "image" && hashes.includes(block.ref.hash) ? text(substitute) : block
  const swapAll = (blocks: TaskState["draft"]): TaskState["draft"] =>
    blocks.map((block) => (block.type === "tool_result" ? { ...block, content: block.content.map(swap) } : swap(block)))
  const messages = Chunk.toReadonlyArray(state.messages).map((message) =>
    message.role === "user" ? { ...message, content: swapAll(message.content) } : message
  )
  rewrite(state, messages)
  state.draft = swapAll(state.draft)
}
