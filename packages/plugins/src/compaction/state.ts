import { Queued } from "@noeta/protocol/core-records"
import type { MessageItem } from "@noeta/protocol/inbox"
import { textOf } from "@noeta/protocol/message"
import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

/** An automatic compaction was tried: it made room, left too little, or could not be done. */
export const Attempted = recordKind(
  "compaction/attempted",
  Schema.Struct({ result: Schema.Literal("freed", "useless", "failed") })
)

/** Every plugin has had its `afterCompact`. */
export const Restored = recordKind("compaction/restored", Schema.Null)

/** The person was told that the server cuts this model's prompts. */
export const CutNoticed = recordKind("compaction/cut-noticed", Schema.Struct({ model: Schema.String }))

interface Progress {
  /** Attempts in a row, in this turn. */
  readonly useless: number
  readonly failed: number
  /** Compactions since the model last replied. */
  readonly sinceReply: number
  /** Whether an overflow has lowered the output limit of this request. */
  readonly lowered: boolean
  readonly restoreDue?: boolean
  readonly cutModel?: string
}

const fresh = { useless: 0, failed: 0, sinceReply: 0, lowered: false }

export const progress: Projection<Progress> = {
  name: "compaction",
  version: 1,
  initial: fresh,
  reads: ["ModelCalled", "ModelReplied", "Compacted", "TurnEnded", "Recorded"],
  reduce: (value, { event }) => {
    switch (event.type) {
      case "TurnEnded":
        return { ...value, ...fresh }
      case "Compacted":
        return { ...value, sinceReply: value.sinceReply + 1, lowered: false, restoreDue: true }
      case "ModelCalled":
        return event.maxOutputTokens === undefined ? value : { ...value, lowered: true }
      case "ModelReplied":
        return value.sinceReply > 0 || value.lowered ? { ...value, sinceReply: 0, lowered: false } : value
      default: {
        const result = Attempted.match(event)?.result
        if (result === "freed") return { ...value, useless: 0, failed: 0 }
        if (result) return { ...value, [result]: value[result] + 1 }
        if (Restored.match(event) === null) return { ...value, restoreDue: false }
        const cut = CutNoticed.match(event)
        return cut ? { ...value, cutModel: cut.model } : value
      }
    }
  }
}

interface Requests {
  /** Messages that have not reached the model; the newest few. */
  readonly waiting: ReadonlyArray<MessageItem>
  /** The message that opened the latest request, and the newest few that steered it. */
  readonly latest: ReadonlyArray<string>
  readonly fromPerson: boolean
  readonly inTurn: boolean
}

const maxWaiting = 100
const maxSteering = 4

const waitingFor = (value: Requests, messages: ReadonlyArray<MessageItem>): Requests =>
  messages.length === 0 ? value : { ...value, waiting: [...value.waiting, ...messages].slice(-maxWaiting) }

/** What was last asked for, word for word, which no summary is trusted to keep. */
export const requests: Projection<Requests> = {
  name: "compaction/requests",
  version: 1,
  initial: { waiting: [], latest: [], fromPerson: false, inTurn: false },
  reads: ["TaskCreated", "InputTaken", "Prompted", "TurnEnded", "Recorded"],
  reduce: (value, { event }) => {
    if (event.type === "InputTaken")
      return waitingFor(
        value,
        event.items.filter((item) => item.type === "message")
      )
    if (event.type === "TurnEnded" || event.type === "TaskCreated")
      return value.inTurn ? { ...value, inTurn: false } : value
    if (event.type !== "Prompted") {
      const queued = Queued.match(event)
      return queued ? waitingFor(value, [queued]) : value
    }
    const message = value.waiting.find(({ id }) => id === event.messageId)
    const next = { ...value, waiting: value.waiting.filter((other) => other !== message), inTurn: true }
    const said = textOf(event.content ?? message?.content ?? [])
    const fromPerson = message?.source === undefined
    // News from a plugin is not a request, unless such messages are all that the task gets, as from a channel.
    if (!said || (!fromPerson && (value.fromPerson || value.inTurn))) return next
    const [opening, ...steering] = value.inTurn ? [...value.latest, said] : [said]
    return { ...next, fromPerson, latest: [opening, ...steering.slice(-maxSteering)] }
  }
}
