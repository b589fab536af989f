import { textOf } from "@noeta/protocol/message"
import type { Outcome } from "@noeta/protocol/outcome"
import type { TaskSummary } from "@noeta/protocol/task-row"
import type { TaskState } from "./state.ts"

export const nextDue = ({ timers }: TaskState): number | undefined => {
  let first: number | undefined
  for (const id in timers) first = Math.min(first ?? Infinity, timers[id]!)
  return first
}

export const runningChildren = ({ children }: TaskState): ReadonlyArray<string> =>
  Object.keys(children).filter((id) => !children[id]?.outcome)

/** The outcome's own answer, or else the text of the turn's last reply. */
export const answerOf = (state: TaskState, outcome: Outcome): unknown =>
  outcome.answer === undefined ? textOf(state.lastReply?.content ?? []) : outcome.answer

export const summarise = (state: TaskState): TaskSummary => ({
  waitingOn: state.waitingOn,
  endStatus: state.ended?.status,
  dueAt: nextDue(state),
  pending: state.calls.flatMap(({ call, input, parked }) =>
    parked && !parked.wake && (parked.wait.on === "approval" || parked.wait.on === "question")
      ? [{ taskId: state.id, requestId: parked.requestId, callId: call.id, tool: call.name, input, wait: parked.wait }]
      : []
  ),
  costUsd: state.costUsd,
  steps: state.steps,
  toolCalls: state.toolCalls
})
