import { Noted, Noticed, Recovered, Retrying, Spawned, Spent } from "@noeta/protocol/core-records"
import type { Recorded, TaskEvent } from "@noeta/protocol/event"
import type { InboxItem } from "@noeta/protocol/inbox"
import { textOf } from "@noeta/protocol/message"
import { count, plural } from "@noeta/protocol/views/format"
import type { WaitingOn } from "@noeta/protocol/wait"

/** `problem` is whatever a person who looks for trouble should see: a failure, a denial, a retry or a recovery. */
export type Tone = "prompt" | "model" | "tool" | "wait" | "problem" | "other"

export interface Description {
  readonly tone: Tone
  readonly title: string
  readonly summary: string
}

const described = (tone: Tone, title: string, summary = ""): Description => ({ tone, title, summary })

const awaited: Readonly<Record<WaitingOn, string>> = {
  input: "a message",
  approval: "an approval",
  question: "an answer",
  children: "its sub-agents",
  timer: "a timer",
  signal: "a signal",
  host: "a host that can run it"
}

const describeItem = (item: InboxItem): string => {
  if (item.type === "message") return textOf(item.content)
  if (item.type === "answer") return `answer: ${item.answer.decision}`
  if (item.type === "configure") return JSON.stringify(item.patch)
  if (item.type === "cancel") return `cancel: ${item.reason}`
  return item.type === "child_ended" ? `a sub-agent ended: ${item.outcome.status}` : item.type
}

const describeRecord = (event: Recorded): Description => {
  const recovered = Recovered.match(event)
  if (recovered) {
    const open = plural(recovered.openCalls.length, "open tool call")
    return described("problem", "Recovered", `The process had stopped in mid-turn, with ${open}`)
  }
  const retry = Retrying.match(event)
  if (retry) return described("problem", "Retrying", `${retry.message} (${retry.attempt} of ${retry.maxAttempts})`)
  const spent = Spent.match(event)
  if (spent) return described("model", "Side call", `${spent.purpose}, by ${spent.model}`)
  const spawned = Spawned.match(event)
  if (spawned) return described("other", "Spawned", `${spawned.agent}: ${spawned.description ?? spawned.childId}`)
  const notice = Noticed.match(event)
  if (notice) return described(notice.level === "info" ? "other" : "problem", "Notice", notice.text)
  const note = Noted.match(event)
  return note ? described("other", "Note", note.source) : described("other", event.kind, JSON.stringify(event.data))
}

/** `about` is what an earlier event said of this one's call or message. */
export const describeEvent = (
  event: TaskEvent,
  about: { readonly name: string; readonly text: string }
): Description => {
  switch (event.type) {
    case "TaskCreated":
      return described("other", event.forkedFrom ? "Forked" : "Created", `${event.agent}, on ${event.config.model}`)
    case "InputTaken":
      return described("other", "Input", event.items.map(describeItem).join("; "))
    case "Prompted":
      return described("prompt", "Prompt", about.text)
    case "Primed":
      return described(
        "other",
        "Primed",
        [event.model?.id, event.system && "system prompt", event.tools && plural(event.tools.length, "tool")]
          .filter(Boolean)
          .join(", ")
      )
    case "ModelCalled":
      return described("model", "Request", about.text)
    case "ModelReplied":
      return described(
        "model",
        "Reply",
        textOf(event.content) ||
          event.content.flatMap((block) => (block.type === "tool_call" ? [block.name] : [])).join(", ")
      )
    case "ToolStarted":
      return described("tool", about.name, about.text)
    case "ToolParked":
      return described(
        event.wait.on === "approval" || event.wait.on === "question" ? "wait" : "tool",
        `${about.name} waits`,
        event.wait.on === "approval" ? event.wait.reason : `for ${awaited[event.wait.on]}`
      )
    case "ToolFinished":
      return described(
        event.isError ? "problem" : "tool",
        `${about.name} ${event.denied ? "denied" : event.isError ? "failed" : "result"}`,
        textOf(event.content)
      )
    case "Compacted":
      return described("other", "Compacted", `from ${count(event.tokensBefore)} tokens`)
    case "Waiting":
      return described(event.reason ? "problem" : "other", "Waiting", event.reason ?? `for ${awaited[event.on]}`)
    case "TurnEnded":
    case "TaskEnded": {
      const { status, error } = event.outcome
      return described(
        status === "failed" ? "problem" : "other",
        event.type === "TurnEnded" ? "Turn ended" : "Task ended",
        error?.message ?? status
      )
    }
    case "Recorded":
      return describeRecord(event)
  }
}
