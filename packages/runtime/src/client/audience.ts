import type { Notice } from "../event-log.ts"

/** Listeners by the task or the tree that they follow, so that a notice costs only those whom it concerns. */
export interface Audience {
  /** The result removes the listener. */
  readonly add: (id: string, listener: (notice: Notice) => void) => () => void
  readonly tell: (notice: Notice) => void
}

export const makeAudience = (by: "taskId" | "rootId"): Audience => {
  const byId = new Map<string, Set<(notice: Notice) => void>>()
  return {
    add: (id, listener) => {
      const listeners = byId.get(id) ?? new Set()
      byId.set(id, listeners.add(listener))
      return () => void (listeners.delete(listener) && listeners.size === 0 && byId.delete(id))
    },
    tell: (notice) => {
      if (notice.type !== "resync") return byId.get(notice[by])?.forEach((listener) => listener(notice))
      for (const listeners of byId.values()) for (const listener of listeners) listener(notice)
    }
  }
}
