import { Nudged } from "@noeta/protocol/core-records"
import type { CancelItem } from "@noeta/protocol/inbox"
import { failed, type Outcome } from "@noeta/protocol/outcome"
import type * as Effect from "effect/Effect"
import * as Eager from "../eager.ts"
import { childEnded, type Post } from "../event-log.ts"
import type { Run } from "../run.ts"
import type { TaskState } from "../state.ts"
import { answerOf, runningChildren } from "../summary.ts"
import type { Task } from "../task.ts"
import { replyWithoutModel } from "./model.ts"
import { abortCalls } from "./tools.ts"

const maxRefusals = 8

/** Ends the open turn, leaving no call without a result. */
export const endTurn = (run: Run, task: Task, outcome: Outcome): Effect.Effect<void> =>
  Eager.map(abortCalls(run, task, outcome.error?.message ?? "the turn ended"), () =>
    run.journal.append({ type: "TurnEnded", outcome })
  )

/** Asks the guards whether the turn may finish. It returns no outcome when they send the model back to work. */
export const tryToFinish: (run: Run, task: Task, outcome: Outcome) => Effect.Effect<Outcome | undefined> = Eager.fn(
  function* (run: Run, task: Task, outcome: Outcome) {
    if (outcome.status !== "done") return outcome
    const given = answerOf(task.state, outcome)
    const answer = typeof given === "string" ? given : JSON.stringify(given)
    const refusals = task.state.turn?.nudges.guard ?? 0
    const verdict = yield* run.services.guards.judge(task, { type: "finish", answer, refusals })
    if (verdict.type === "allow") return outcome
    if (verdict.type === "rewrite") return { ...outcome, answer: verdict.input }
    if (refusals >= maxRefusals) return failed("finish_refused", verdict.reason)
    run.journal.append(Nudged.make({ reason: "guard", text: verdict.reason }))
    return undefined
  }
)

/** Gets a cancelled turn ready to end. A stop that arrives with the prompt it is aimed at withdraws that prompt. */
export const stop = (run: Run, { reason }: CancelItem): Outcome => {
  const { turn, queued } = run.journal.state
  if (!turn) run.journal.append({ type: "Prompted", messageId: queued[0]?.id ?? "", content: [] })
  if (run.streamed.trim()) replyWithoutModel(run, { text: run.streamed }, "interrupted")
  run.streamed = ""
  return { status: "cancelled", error: { code: "cancelled", message: reason } }
}

/** What an ending task tells its parent and its children, in the commit that ends it. */
export const farewells = (state: TaskState, outcome: Outcome, cascade: boolean): ReadonlyArray<Post> => {
  const cancels = (cascade ? runningChildren(state) : []).map((taskId): Post => ({
    taskId,
    key: `ended:${state.id}`,
    item: { type: "cancel", scope: "task", reason: "its parent ended" }
  }))
  if (!state.parent) return cancels
  return [childEnded(state.parent.taskId, state.id, { ...outcome, answer: answerOf(state, outcome) }), ...cancels]
}
