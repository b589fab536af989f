import { Configured, Noted, Noticed, Queued, TimerSet } from "@noeta/protocol/core-records"
import type { TaskEvent } from "@noeta/protocol/event"
import { type ContentBlock, text } from "@noeta/protocol/message"
import { reminder } from "@noeta/protocol/text"
import * as Effect from "effect/Effect"
import type { Journal, Writer } from "./journal.ts"
import type { Run } from "./run.ts"
import { planChild } from "./spawn.ts"
import { project } from "./state.ts"
import { judgeForHost } from "./steps/gate.ts"
import { completeAside } from "./steps/side-call.ts"
import { storedBlocks, storedText } from "./stored-text.ts"
import type { Task } from "./task.ts"

const asReminder = (block: ContentBlock): ContentBlock => (block.type === "text" ? text(reminder(block.text)) : block)

interface Sources {
  readonly writer: Writer
  readonly journal: Journal
}

/** All handles share these getters. Those of an object literal are made anew each time, which slows every access. */
const latest: PropertyDescriptorMap = {
  state: {
    enumerable: true,
    get(this: Sources) {
      return this.writer.state
    }
  },
  plugins: {
    enumerable: true,
    get(this: Sources) {
      return this.journal.plugins
    }
  }
}

/** The `Task` that plugins and tools get, writing through `writer`. */
export const taskHandle = (run: Run, writer: Writer, callId?: string): Task => {
  const { journal, services, claim } = run
  const record = (...events: ReadonlyArray<TaskEvent>): Effect.Effect<void> =>
    Effect.sync(() => writer.write({ events }))
  const members: Omit<Task, "state" | "plugins"> & Sources = {
    id: claim.taskId,
    writer,
    journal,
    read: (projection) => project(writer.state, projection),
    record,
    note: (source, content) =>
      record(Noted.make({ source, content: storedBlocks(journal.plugins, content).map(asReminder) })),
    notify: (level, message) => record(Noticed.make({ level, text: storedText(journal.plugins, message) })),
    prompt: ({ text: message, source, when = "now" }) =>
      Effect.suspend(() =>
        record(
          Queued.make({
            type: "message",
            id: services.newId(),
            content: storedBlocks(journal.plugins, message),
            source,
            when
          })
        )
      ),
    configure: (patch) => record(Configured.make(patch)),
    setTimer: (id, at) => record(TimerSet.make({ id, at })),
    spawn: (request) =>
      Effect.map(planChild(run, task, callId, request), ({ childId, writes }) => {
        writer.write(writes)
        return childId
      }),
    post: (taskId, key, item) => Effect.sync(() => writer.write({ posts: [{ taskId, key, item }] })),
    putContent: (bytes, mediaType) =>
      Effect.map(services.contents.stage(bytes, mediaType), (content) => {
        writer.write({ contents: [content] })
        return content.ref
      }),
    loadContent: (ref) =>
      Effect.suspend(() => {
        const content = writer.unstored(ref.hash)
        return content ? Effect.succeed(content.bytes) : services.states.loadContent(ref)
      }),
    flush: journal.flush,
    emit: (delta) =>
      services.log.broadcast({
        type: "live",
        taskId: claim.taskId,
        rootId: claim.row.rootId,
        afterSeq: journal.state.seq,
        update: { type: "delta", taskId: claim.taskId, delta }
      }),
    complete: (request) => completeAside(run, task, request),
    judge: (toolName, input) => judgeForHost(run, task, toolName, input),
    background: run.background,
    isOwner: run.isOwner
  }
  const task = Object.defineProperties(members, latest) as typeof members & Task
  return task
}
