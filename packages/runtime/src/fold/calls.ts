import type { ToolFinished, ToolParked, ToolStarted } from "@noeta/protocol/event"
import { text, type ToolResultBlock } from "@noeta/protocol/message"
import { failed } from "@noeta/protocol/outcome"
import { requestIdOf } from "@noeta/protocol/wait"
import * as Record from "effect/Record"
import type { Child, OpenCall, TaskState, Wake } from "../state.ts"
import { untrusted } from "./conversation.ts"
import { type NextState, setTimer } from "./next-state.ts"

type Parked = NonNullable<OpenCall["parked"]>

const changeCall = (state: NextState, callId: string, change: (open: OpenCall) => OpenCall): void => {
  state.calls = state.calls.map((open) => (open.call.id === callId ? change(open) : open))
}

const forgetChildren = (state: NextState, isDone: (child: Child) => unknown): void => {
  if (state.spawned > 0) state.children = Record.filter(state.children, (child) => !isDone(child))
}

/** The first call that is parked, not woken yet, and waiting for this. */
export const sleeper = (state: TaskState, waitsFor: (parked: Parked, callId: string) => boolean): string | undefined =>
  state.calls.find(({ call, parked }) => parked && !parked.wake && waitsFor(parked, call.id))?.call.id

/** A call's deadline is a timer under the call's id. */
export const wakeCall = (state: NextState, callId: string, wake: Wake): void => {
  changeCall(state, callId, (open) => ({ ...open, parked: open.parked && { ...open.parked, wake } }))
  setTimer(state, callId, null)
}

export const wakeParents = (state: NextState): void => {
  for (const { call, parked } of state.calls) {
    if (parked?.wait.on !== "children" || parked.wake) continue
    const { ids } = parked.wait
    if (ids.some((id) => state.children[id] && !state.children[id].outcome)) continue
    const outcomes = Record.fromIterableWith(ids, (id) => [
      id,
      state.children[id]?.outcome ?? failed("unknown_child", `${id} is not a running child of this task`)
    ])
    wakeCall(state, call.id, { type: "children", outcomes })
  }
}

export const started = (state: NextState, event: ToolStarted): void => {
  if (state.calls.some(({ call, starts }) => call.id === event.callId && !starts)) state.toolCalls++
  changeCall(state, event.callId, (open) => ({
    call: open.call,
    input: event.input ?? open.input,
    intent: event.intent ?? open.intent,
    starts: open.starts + 1
  }))
}

export const parked = (state: NextState, { callId, wait, input, memo }: ToolParked): void => {
  changeCall(state, callId, (open) => ({
    ...open,
    input: input ?? open.input,
    parked: { wait, memo, requestId: requestIdOf(callId, state.seq) }
  }))
  const early = wait.on === "signal" && state.signals.find(({ name }) => name === wait.name)
  if (early) {
    state.signals = state.signals.filter((signal) => signal !== early)
    wakeCall(state, callId, early)
  } else if (wait.on === "children") wakeParents(state)
  else if ("until" in wait && wait.until !== undefined) setTimer(state, callId, wait.until)
}

/** The draft with a result for every call at its head, so that none can go unanswered. */
export const draftWithResults = ({ calls, draft }: TaskState): TaskState["draft"] => {
  const results = calls.map(({ call, result }): ToolResultBlock => ({
    type: "tool_result",
    callId: call.id,
    content: result ? untrusted(result.content) : [text("This call has no result in this conversation.")],
    isError: result ? result.isError === true : true
  }))
  return [...results, ...draft]
}

export const finished = (state: NextState, event: ToolFinished): void => {
  changeCall(state, event.callId, ({ call, input, intent, starts }) => ({ call, input, intent, starts, result: event }))
  setTimer(state, event.callId, null)
  if (state.turn && event.endTurn) state.turn = { ...state.turn, ending: state.turn.ending ?? event.endTurn }
  const isLast = state.calls.every((open) => open.result)
  forgetChildren(state, (child) => child.outcome && (isLast || child.callId === event.callId))
  if (!isLast) return
  state.draft = draftWithResults(state)
  state.calls = []
}
