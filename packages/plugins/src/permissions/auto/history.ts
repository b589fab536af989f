import { Classified } from "@noeta/protocol/capabilities/permissions"
import { textOf } from "@noeta/protocol/message"
import { clip } from "@noeta/protocol/text"
import type { Projection, TaskState } from "@noeta/runtime/state"
import * as Chunk from "effect/Chunk"

const maxMessages = 12
const maxMessageLength = 3000
const maxCalls = 30
const maxCallLength = 1500

/** Keeps both ends, since a request often follows a long paste. */
const abridge = (text: string, length: number): string =>
  text.length <= length ? text : `${clip(text, length / 2)} […] ${text.slice(-length / 2).toWellFormed()}`

interface History {
  /** The person's first message and their latest ones, as typed: no mentioned file, note or summary. */
  readonly said: ReadonlyArray<string>
  readonly blocksInARow: number
  readonly blocks: number
}

export const history: Projection<History> = {
  name: "permissions/history",
  version: 1,
  initial: { said: [], blocksInARow: 0, blocks: 0 },
  reads: ["InputTaken", "Recorded"],
  reduce(value, { event }) {
    if (event.type === "InputTaken") {
      const added = event.items.flatMap((item) =>
        item.type === "message" && item.source === undefined ? [abridge(textOf(item.content), maxMessageLength)] : []
      )
      if (added.length === 0) return value
      const said = [...value.said, ...added]
      return { ...value, said: said.toSpliced(1, Math.max(0, said.length - maxMessages)) }
    }
    switch (Classified.match(event)?.verdict) {
      case "allow":
        return { ...value, blocksInARow: 0 }
      case "block":
        return { ...value, blocksInARow: value.blocksInARow + 1, blocks: value.blocks + 1 }
      case "escalated":
        return { ...value, blocksInARow: 0, blocks: 0 }
      default:
        return value
    }
  }
}

/** The latest calls before this one, without their results and without the model's prose. */
export const earlierCalls = (state: TaskState, callId: string): ReadonlyArray<{ call: string; input: string }> => {
  const calls = Chunk.toReadonlyArray(Chunk.takeRight(state.messages, 2 * maxCalls)).flatMap((message) =>
    message.role === "assistant" ? message.content.filter((block) => block.type === "tool_call") : []
  )
  const own = calls.findIndex((call) => call.id === callId)
  return calls
    .slice(0, own < 0 ? undefined : own)
    .slice(-maxCalls)
    .map(({ name, input }) => ({ call: name, input: abridge(JSON.stringify(input), maxCallLength) }))
}
