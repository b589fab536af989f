import type { Envelope, Prompted, TaskCreated, TaskEvent } from "@noeta/protocol/event"
import * as Chunk from "effect/Chunk"
import { draftWithResults, finished, parked, started } from "./fold/calls.ts"
import { addToDraft, compacted, primed, replied, sealDraft, untrusted } from "./fold/conversation.ts"
import { promptsDiffer, retryTimer, taken } from "./fold/input.ts"
import { copyOf, type NextState, setTimer } from "./fold/next-state.ts"
import { recorded } from "./fold/records.ts"
import type { Projection, TaskState } from "./state.ts"

/** Raise it when the fold or the state's shape changes, so that old snapshots are ignored. */
export const foldVersion = 1

/** A fork keeps its source's conversation, and nothing that was in flight. */
const created = (source: TaskState | undefined, { taskId, seq }: Envelope, event: TaskCreated): NextState => ({
  id: taskId,
  seq,
  agent: event.agent,
  rootId: event.rootId,
  parent: event.parent,
  config: event.config,
  inboxThrough: 0,
  cacheKey: source?.cacheKey ?? event.rootId,
  model: source?.model,
  system: source?.system,
  systemStale:
    !!source && (source.systemStale || source.agent !== event.agent || promptsDiffer(source.config, event.config)),
  tools: source?.tools ?? [],
  messages: source?.messages ?? Chunk.empty(),
  stableFrom: source?.stableFrom ?? 0,
  draft: source ? draftWithResults(source) : [],
  lastReply: source?.lastReply,
  lastUsage: source?.lastUsage,
  turn: undefined,
  turns: source?.turns ?? 0,
  calls: [],
  queued: [],
  signals: [],
  cancel: undefined,
  timers: {},
  children: {},
  spawned: 0,
  costUsd: 0,
  steps: 0,
  toolCalls: 0,
  waitingOn: undefined,
  lastOutcome: undefined,
  ended: undefined,
  projections: source?.projections ?? {}
})

const prompted = (state: NextState, event: Prompted): void => {
  const message = state.queued.find(({ id }) => id === event.messageId)
  addToDraft(state, untrusted(event.content ?? message?.content ?? []))
  state.queued = state.queued.filter((other) => other !== message)
  if (!state.turn) {
    state.turns++
    state.lastReply = undefined
  }
  state.turn = { steps: state.turn?.steps ?? 0, attempts: state.turn?.attempts ?? 0, nudges: {} }
}

const apply = (state: NextState, event: Exclude<TaskEvent, TaskCreated>): void => {
  state.seq++
  state.waitingOn = event.type === "Waiting" ? event.on : undefined
  switch (event.type) {
    case "InputTaken":
      state.inboxThrough = event.through
      return event.items.forEach((item) => taken(state, item))
    case "Prompted":
      return prompted(state, event)
    case "Primed":
      return primed(state, event)
    case "ModelCalled":
      state.turn &&= { ...state.turn, attempts: state.turn.attempts + 1 }
      return sealDraft(state)
    case "ModelReplied":
      return replied(state, event)
    case "ToolStarted":
      return started(state, event)
    case "ToolParked":
      return parked(state, event)
    case "ToolFinished":
      return finished(state, event)
    case "Compacted":
      return compacted(state, event)
    case "TurnEnded":
      state.turn = undefined
      state.lastOutcome = event.outcome
      if (state.cancel?.scope !== "task") state.cancel = undefined
      return setTimer(state, retryTimer, null)
    case "TaskEnded":
      state.ended = event.outcome
      state.cancel = undefined
      state.timers = {}
      return
    case "Recorded":
      return recorded(state, event)
    case "Waiting":
      return
  }
}

type Projections = ReadonlyArray<Projection<unknown>>

const none: Projections = []
const readers = new WeakMap<Projections, Map<TaskEvent["type"], Projections>>()

const readersOf = (projections: Projections, type: TaskEvent["type"]): Projections => {
  const known = readers.get(projections)?.get(type)
  if (known) return known
  const found = projections.filter(({ reads }) => reads?.includes(type) ?? true)
  readers.set(projections, (readers.get(projections) ?? new Map()).set(type, found))
  return found
}

const reduceAll = (
  values: TaskState["projections"],
  envelope: Envelope,
  projections: Projections
): TaskState["projections"] => {
  let next = values
  for (const projection of readersOf(projections, envelope.event.type)) {
    const before = projection.name in values ? values[projection.name] : projection.initial
    const after = projection.reduce(before, envelope)
    if (after !== before) next = { ...next, [projection.name]: after }
  }
  return next
}

/** The state after one more event. A log with a gap is a defect. */
export const fold = (state: TaskState | undefined, envelope: Envelope, projections: Projections = none): TaskState => {
  const { taskId, seq, event } = envelope
  if (seq !== (state?.seq ?? 0) + 1) throw new Error(`the log of ${taskId} has a gap before event ${seq}`)
  const next = event.type === "TaskCreated" ? created(state, envelope, event) : state && copyOf(state)
  if (!next) throw new Error(`the log of ${taskId} does not start with TaskCreated`)
  if (event.type !== "TaskCreated") apply(next, event)
  next.projections = reduceAll(next.projections, envelope, projections)
  return next
}
