import type { Cursor } from "@noeta/protocol/requests"
import type { Delta } from "@noeta/protocol/update"
import type { LiveNotice, Notice } from "../event-log.ts"

interface OpenReply {
  readonly rootId: string
  readonly afterSeq: number
  /** The fragments so far, joined, by their block's index. */
  readonly blocks: Map<number, Delta>
}

/** What has streamed of the replies that are not recorded yet, so that a watcher who comes late gets their start. */
export interface OpenReplies {
  readonly hear: (notice: Notice) => void
  /** A watcher that resumes from inside a reply has its start already, and gets none of it again. */
  readonly missedBy: (rootId: string, after: Cursor | undefined) => ReadonlyArray<LiveNotice>
}

export const makeOpenReplies = (): OpenReplies => {
  const replies = new Map<string, OpenReply>()

  const extend = ({ taskId, rootId, afterSeq, update }: LiveNotice): void => {
    if (update.type !== "delta" || !("index" in update.delta) || afterSeq === undefined) return
    const { delta } = update
    let reply = replies.get(taskId)
    if (reply?.afterSeq !== afterSeq) replies.set(taskId, (reply = { rootId, afterSeq, blocks: new Map() }))
    const earlier = reply.blocks.get(delta.index)
    reply.blocks.set(delta.index, earlier ? { ...delta, text: earlier.text + delta.text } : delta)
  }

  return {
    hear: (notice) => {
      if (notice.type === "live") return extend(notice)
      const isOver =
        notice.type === "deleted" ||
        (notice.type === "committed" && notice.lastSeq > (replies.get(notice.taskId)?.afterSeq ?? Infinity))
      if (isOver) replies.delete(notice.taskId)
    },
    missedBy: (rootId, after) =>
      [...replies]
        .filter(([taskId, reply]) => reply.rootId === rootId && (after?.[taskId] ?? 0) < reply.afterSeq)
        .flatMap(([taskId, { afterSeq, blocks }]) =>
          [...blocks.values()].map((delta): LiveNotice => ({
            type: "live",
            taskId,
            rootId,
            afterSeq,
            update: { type: "delta", taskId, delta }
          }))
        )
  }
}
