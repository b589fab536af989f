import type { Envelope, Prompted, TaskCreated, TaskEvent } from "@noeta/protocol/event"
import * as Chunk from "effect/Chunk"
import * as Record from "effect/Record"
import { closeCalls, finished, parked, started } from "./fold/calls.ts"
import { addToDraft, compacted, primed, replied, sealDraft, untrusted } from "./fold/conversation.ts"
import { promptsDiffer, retryTimer, taken } from "./fold/input.ts"
import { recorded } from "./fold/records.ts"
import type { Projection, TaskState } from "./state.ts"

/** Raise it when the fold or the state's shape changes, so that old snapshots are ignored. */
export const foldVersion = 1

/** A fork keeps its source's conversation, and nothing that was in flight. */
const created = (source: TaskState | undefined, { taskId, seq }: Envelope, event: TaskCreated): TaskState => {
  const conversation = source && closeCalls(source)
  return {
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
    draft: conversation?.draft ?? [],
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
  }
}

const prompted = (state: TaskState, event: Prompted): TaskState => {
  const message = state.queued.find(({ id }) => id === event.messageId)
  return {
    ...addToDraft(state, untrusted(event.content ?? message?.content ?? [])),
    queued: state.queued.filter((other) => other !== message),
    turn: { steps: state.turn?.steps ?? 0, attempts: state.turn?.attempts ?? 0, nudges: {} },
    turns: state.turns + (state.turn ? 0 : 1),
    lastReply: state.turn && state.lastReply
  }
}

const apply = (state: TaskState, event: Exclude<TaskEvent, TaskCreated>): TaskState => {
  switch (event.type) {
    case "InputTaken":
      return event.items.reduce(taken, { ...state, inboxThrough: event.through })
    case "Prompted":
      return prompted(state, event)
    case "Primed":
      return primed(state, event)
    case "ModelCalled":
      return { ...sealDraft(state), turn: state.turn && { ...state.turn, attempts: state.turn.attempts + 1 } }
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
      return {
        ...state,
        turn: undefined,
        lastOutcome: event.outcome,
        cancel: state.cancel?.scope === "task" ? state.cancel : undefined,
        timers: Record.remove(state.timers, retryTimer)
      }
    case "Waiting":
      return { ...state, waitingOn: event.on }
    case "TaskEnded":
      return { ...state, ended: event.outcome, cancel: undefined, timers: {} }
    case "Recorded":
      return recorded(state, event)
  }
}

type Projections = ReadonlyArray<Projection<unknown>>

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
  projections: ReadonlyArray<Projection<unknown>>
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
export const fold = (
  state: TaskState | undefined,
  envelope: Envelope,
  projections: ReadonlyArray<Projection<unknown>> = []
): TaskState => {
  const { taskId, seq, event } = envelope
  if (seq !== (state?.seq ?? 0) + 1) throw new Error(`the log of ${taskId} has a gap before event ${seq}`)
  const next =
    event.type === "TaskCreated"
      ? created(state, envelope, event)
      : state && apply({ ...state, seq, waitingOn: undefined }, event)
  if (!next) throw new Error(`the log of ${taskId} does not start with TaskCreated`)
  const values = reduceAll(next.projections, envelope, projections)
  return values === next.projections ? next : { ...next, projections: values }
}
