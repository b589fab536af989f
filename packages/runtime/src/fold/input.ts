import type { ChildEndedItem, InboxItem } from "@noeta/protocol/inbox"
import { type ConfigPatch, patchConfig, type TaskConfig } from "@noeta/protocol/task-config"
import * as Record from "effect/Record"
import { sleeper, wakeCall, wakeParents } from "./calls.ts"
import { type NextState, setTimer } from "./next-state.ts"

/** While this timer is set, the turn waits out a rate limit. */
export const retryTimer = "core/retry"

const maxEarlySignals = 32

export const promptsDiffer = (a: TaskConfig, b: TaskConfig): boolean =>
  (a.systemPrompt ?? null) !== (b.systemPrompt ?? null) ||
  (a.appendSystemPrompt ?? null) !== (b.appendSystemPrompt ?? null)

export const configured = (state: NextState, patch: ConfigPatch): void => {
  const config = patchConfig(state.config, patch)
  state.systemStale ||= promptsDiffer(config, state.config)
  // One model's rate limit says nothing about another's.
  if (config.model !== state.config.model) setTimer(state, retryTimer, null)
  state.config = config
}

const childEnded = (state: NextState, { childId, outcome }: ChildEndedItem): void => {
  const child = state.children[childId]
  if (!child) return
  const awaited =
    state.calls.some(({ call, result }) => call.id === child.callId && !result) ||
    sleeper(state, ({ wait }) => wait.on === "children" && wait.ids.includes(childId))
  state.children = awaited
    ? { ...state.children, [childId]: { ...child, outcome } }
    : Record.remove(state.children, childId)
  if (awaited) wakeParents(state)
}

export const taken = (state: NextState, item: InboxItem): void => {
  switch (item.type) {
    case "message":
      state.queued = [...state.queued, item]
      return
    case "answer": {
      const callId = sleeper(state, ({ requestId }) => requestId === item.requestId)
      if (callId) wakeCall(state, callId, item)
      return
    }
    case "signal": {
      const callId = sleeper(state, ({ wait }) => wait.on === "signal" && wait.name === item.name)
      if (callId) wakeCall(state, callId, item)
      else state.signals = [...state.signals, item].slice(-maxEarlySignals)
      return
    }
    case "timer":
      return sleeper(state, (_, callId) => callId === item.id)
        ? wakeCall(state, item.id, item)
        : setTimer(state, item.id, null)
    case "configure":
      return configured(state, item.patch)
    case "cancel": {
      const nothingToStop = item.scope === "turn" && !state.turn && state.queued.length === 0
      if (!nothingToStop && state.cancel?.scope !== "task") state.cancel = item
      return
    }
    case "child_ended":
      return childEnded(state, item)
  }
}
