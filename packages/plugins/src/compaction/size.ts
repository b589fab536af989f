import type { Message } from "@noeta/protocol/message"
import { promptTokens, type ToolSpec } from "@noeta/protocol/model"
import { weakMemo } from "@noeta/protocol/weak-memo"
import type { TaskState } from "@noeta/runtime/state"
import * as Chunk from "effect/Chunk"

export type Block = Message["content"][number]

const imageTokens = 1600
const framingTokens = 4
const wideCharacters = /[\u2E80-\uFFFF]/g

/** About four characters make a token, except in East Asian scripts, where each one does. */
export const textTokens = (text: string): number => {
  const narrow = text.replace(wideCharacters, "").length
  return Math.ceil(narrow / 4) + text.length - narrow
}

export const blockTokens = (block: Block): number => {
  switch (block.type) {
    case "text":
      return textTokens(block.text)
    // Most providers do not count the thinking of earlier turns, and many are never sent it.
    case "thinking":
      return 0
    case "image":
      return imageTokens
    case "tool_call":
      return framingTokens + textTokens(block.name + JSON.stringify(block.input))
    case "tool_result":
      return framingTokens + blocksTokens(block.content)
  }
}

const blocksTokens = (blocks: ReadonlyArray<Block>): number =>
  blocks.reduce((sum, block) => sum + blockTokens(block), 0)

export const toolTokens = weakMemo(({ name, description, inputSchema }: ToolSpec): number =>
  textTokens(name + description + JSON.stringify(inputSchema))
)

const systemTokens = weakMemo((system: ReadonlyArray<string>) => textTokens(system.join("\n")))
const toolsTokens = weakMemo((tools: ReadonlyArray<ToolSpec>) => tools.reduce((sum, tool) => sum + toolTokens(tool), 0))

/** Running sums, by a conversation's first message, so that a step measures only what it added. */
const sumOf = weakMemo((first: Message) => ({ count: 1, last: first, tokens: blocksTokens(first.content) }))

const messagesTokens = (messages: Chunk.Chunk<Message>): number => {
  if (!Chunk.isNonEmpty(messages)) return 0
  const sum = sumOf(Chunk.headNonEmpty(messages))
  const holds = sum.count <= messages.length && Chunk.unsafeGet(messages, sum.count - 1) === sum.last
  if (!holds) sum.count = sum.tokens = 0
  for (; sum.count < messages.length; sum.count++) {
    sum.last = Chunk.unsafeGet(messages, sum.count)
    sum.tokens += blocksTokens(sum.last.content)
  }
  return sum.tokens
}

/** The next request's size by our own reckoning. */
export const estimatedTokens = (state: TaskState): number =>
  (state.system ? systemTokens(state.system) : 0) +
  toolsTokens(state.tools) +
  messagesTokens(state.messages) +
  blocksTokens(state.draft)

/** The index of the newest reply, or -1. */
export const lastReplyIndex = ({ messages }: TaskState): number => {
  let index = messages.length - 1
  while (index >= 0 && Chunk.unsafeGet(messages, index).role !== "assistant") index--
  return index
}

/** What the next request will hold from message `index` on. */
export const tokensFrom = ({ messages, draft }: TaskState, index: number): number => {
  let tokens = blocksTokens(draft)
  for (let at = index; at < messages.length; at++) tokens += blocksTokens(Chunk.unsafeGet(messages, at).content)
  return tokens
}

/** The next request's size: what the provider last counted, where it said, plus an estimate of what came since. */
export const contextTokens = (state: TaskState): number => {
  const usage = state.lastUsage
  return usage && promptTokens(usage) > 0
    ? promptTokens(usage) + usage.output + tokensFrom(state, lastReplyIndex(state) + 1)
    : estimatedTokens(state)
}
