import { Retrying } from "@noeta/protocol/core-records"
import type { Envelope } from "@noeta/protocol/event"
import { textOf } from "@noeta/protocol/message"
import type { Outcome } from "@noeta/protocol/outcome"
import { recordKind } from "@noeta/protocol/record"
import type { TaskConfig } from "@noeta/protocol/task-config"
import { requestIdOf } from "@noeta/protocol/wait"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

/** The plugin's name, and the key of a task's `Address` in its config's `extensions`. */
export const pluginName = "channels"

const Address = Schema.Struct({ channel: Schema.String, thread: Schema.String, rootId: Schema.String })
export type Address = typeof Address.Type
const isAddress = Schema.is(Address)

/** Sub-agents share their root's address. A fork inherits it too, and must not speak in its source's thread. */
export const addressOf = (task: { readonly config: TaskConfig; readonly rootId: string }): Address | undefined => {
  const address = task.config.extensions?.[pluginName]
  return isAddress(address) && address.rootId === task.rootId ? address : undefined
}

/** The oldest letter is about to be sent. It is on disk first, so a later attempt knows that it may be a repeat. */
export const Sending = recordKind("channels/sending", Schema.Struct({ id: Schema.String }))

/** The letter is done with: it arrived, or was dropped for the reason given. */
export const Settled = recordKind(
  "channels/settled",
  Schema.Struct({ id: Schema.String, dropped: Schema.optional(Schema.String) })
)

type Contents =
  | { readonly kind: "reply" | "notice"; readonly text: string }
  | { readonly kind: "request"; readonly requestId: string }

export type Letter = Contents & { readonly id: string; readonly at: number }

export interface Outbox {
  readonly role: "root" | "child" | "none"
  /** The text of the open turn's latest reply. */
  readonly said: string
  /** Oldest first. */
  readonly letters: ReadonlyArray<Letter>
  /** How often the oldest letter was tried. */
  readonly attempts: number
}

const initial: Outbox = { role: "none", said: "", letters: [], attempts: 0 }

const reportOf = ({ status, answer, error }: Outcome, said: string): Contents => {
  if (status === "cancelled") return { kind: "notice", text: "Stopped." }
  if (status === "failed") return { kind: "notice", text: `That failed: ${error?.message ?? "no reason is known"}` }
  const given = answer ?? said
  const text = typeof given === "string" ? given : JSON.stringify(given)
  return text.trim() ? { kind: "reply", text } : { kind: "notice", text: "Done." }
}

const add = (box: Outbox, { taskId, seq, at }: Envelope, contents: Contents): Outbox => ({
  ...box,
  // The time sets it apart from a letter of a deleted task that had the same id.
  letters: [...box.letters, { ...contents, id: `${taskId}:${seq}:${at}`, at }]
})

/** What a task still owes its thread. It follows from the log, so no crash can lose a letter. */
export const outbox: Projection<Outbox> = {
  name: "channels/outbox",
  version: 1,
  initial,
  reads: ["TaskCreated", "ToolParked", "ModelReplied", "TurnEnded", "Recorded"],
  reduce: (box, envelope) => {
    const { event, seq } = envelope
    if (event.type === "TaskCreated") {
      return addressOf(event) ? { ...initial, role: event.parent ? "child" : "root" } : initial
    }
    if (box.role === "none") return box
    if (event.type === "ToolParked" && (event.wait.on === "approval" || event.wait.on === "question")) {
      return add(box, envelope, { kind: "request", requestId: requestIdOf(event.callId, seq) })
    }
    if (box.role === "root" && event.type === "ModelReplied") return { ...box, said: textOf(event.content) }
    if (box.role === "root" && event.type === "TurnEnded") {
      return add({ ...box, said: "" }, envelope, reportOf(event.outcome, box.said))
    }
    const retry = Retrying.match(event)
    if (retry?.parked) {
      const text = `The model is unavailable for now. I will go on at ${new Date(retry.at).toUTCString()}.`
      return add(box, envelope, { kind: "notice", text })
    }
    if (Sending.match(event)) return { ...box, attempts: box.attempts + 1 }
    return Settled.match(event) ? { ...box, letters: box.letters.slice(1), attempts: 0 } : box
  }
}
