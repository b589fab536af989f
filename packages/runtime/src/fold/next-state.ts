import * as Record from "effect/Record"
import type { TaskState } from "../state.ts"

/** The fold's own copy of the state, whose fields it replaces as it applies one event. Their values never change. */
export type NextState = { -readonly [Field in keyof TaskState]: TaskState[Field] }

/** Field by field, since V8 gives each copy of a spread a new shape, and that slows down all code that reads states. */
export const copyOf = (state: TaskState): NextState => ({
  id: state.id,
  seq: state.seq,
  agent: state.agent,
  rootId: state.rootId,
  parent: state.parent,
  config: state.config,
  inboxThrough: state.inboxThrough,
  cacheKey: state.cacheKey,
  model: state.model,
  system: state.system,
  systemStale: state.systemStale,
  tools: state.tools,
  messages: state.messages,
  stableFrom: state.stableFrom,
  draft: state.draft,
  lastReply: state.lastReply,
  lastUsage: state.lastUsage,
  turn: state.turn,
  turns: state.turns,
  calls: state.calls,
  queued: state.queued,
  signals: state.signals,
  cancel: state.cancel,
  timers: state.timers,
  children: state.children,
  spawned: state.spawned,
  costUsd: state.costUsd,
  steps: state.steps,
  toolCalls: state.toolCalls,
  waitingOn: state.waitingOn,
  lastOutcome: state.lastOutcome,
  ended: state.ended,
  projections: state.projections
})

/** A `null` time clears the timer. */
export const setTimer = (state: NextState, id: string, at: number | null): void => {
  if (at !== null) state.timers = { ...state.timers, [id]: at }
  else if (Object.hasOwn(state.timers, id)) state.timers = Record.remove(state.timers, id)
}
