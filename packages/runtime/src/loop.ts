import { Noticed, Nudged } from "@noeta/protocol/core-records"
import type { StoreError, TaskNotFound } from "@noeta/protocol/errors"
import { failed, type Outcome } from "@noeta/protocol/outcome"
import * as Effect from "effect/Effect"
import * as Eager from "./eager.ts"
import { retryTimer } from "./fold/input.ts"
import { pluginsWith, runHook } from "./hooks.ts"
import type { Mailbox } from "./mailbox.ts"
import { nextStep, type Step } from "./next-step.ts"
import type { Hook } from "./plugin.ts"
import type { Run } from "./run.ts"
import { endTurn, farewells, stop, tryToFinish } from "./steps/finish.ts"
import { callModel, replyWithoutModel } from "./steps/model.ts"
import { prompt } from "./steps/prompt.ts"
import { runTools } from "./steps/tools.ts"
import type { Task, TurnFailure } from "./task.ts"

export interface LoopOptions {
  readonly run: Run
  readonly task: Task
  readonly mailbox: Mailbox
  /** Whether background work keeps the claim. */
  readonly holds: () => boolean
  /** The task waits but keeps its claim, so its worker's slot is free. */
  readonly onHold: () => void
}

/** Steps that never wait would otherwise keep their events from the store, and the process from all else. */
const maxBacklog = 256

/** Takes one step. An outcome ends the turn. */
const perform = (run: Run, task: Task, step: Exclude<Step, { type: "wait" | "end" }>): Hook<Outcome | void> => {
  switch (step.type) {
    case "prompt":
      return prompt(run, step.message)
    case "call_model":
      return callModel(run, task)
    case "run_tools":
      return runTools(run, task)
    case "reply":
      return Effect.sync(() => replyWithoutModel(run, step))
    case "nudge":
      return task.record(Nudged.make({ reason: step.reason, text: step.text }))
    case "finish":
      return tryToFinish(run, task, step.outcome)
    case "stop":
      return Effect.sync(() => stop(run, step.cancel))
  }
}

/** One plugin's trouble here is reported, and keeps neither the task nor the other plugins from going on. */
const reconcile = Eager.fn(function* (task: Task) {
  for (const { name, reconcile: hook } of pluginsWith(task.plugins, "reconcile")) {
    const work = runHook(name, () => hook!(task))
    if (Eager.isReady(work)) continue
    yield* Effect.catchTag(work, "TurnFailure", ({ message }) =>
      task.record(Noticed.make({ level: "error", text: message }))
    )
  }
})

const failTurn = (error: TurnFailure | StoreError): Effect.Effect<Outcome, StoreError> =>
  error._tag === "TurnFailure" ? Effect.succeed(failed(error.code, error.message)) : Effect.fail(error)

/** Takes input, decides and acts, until the task gives up its claim. It can be interrupted and started again. */
export const loop: (options: LoopOptions) => Effect.Effect<void, StoreError | TaskNotFound> = Effect.fnUntraced(
  function* ({ run, task, mailbox, holds, onHold }) {
    const { journal, services } = run
    let changed = true
    while (!journal.released) {
      if (journal.backlog > maxBacklog) yield* journal.flush
      if (!journal.state.turn) yield* journal.refreshPlugins()
      if ((mailbox.mayHaveNews() && (yield* mailbox.take())) || changed) yield* reconcile(task)
      changed = false
      const step = nextStep(journal.state, services.policy)

      if (step.type === "end") {
        const posts = farewells(journal.state, step.outcome, step.cascade)
        const ended = yield* journal.settle("end", { type: "TaskEnded", outcome: step.outcome }, posts)
        if (ended === "unread") mailbox.ring()
      } else if (step.type === "wait") {
        const how = holds() ? "hold" : "wait"
        const announced = journal.state.waitingOn === step.event.on
        if ((yield* journal.settle(how, announced ? undefined : step.event)) === "unread") mailbox.ring()
        else if (how === "hold") {
          onHold()
          yield* mailbox.wait()
        }
      } else {
        const outcome = yield* Eager.catchAll(perform(run, task, step), failTurn)
        if (outcome) yield* endTurn(run, task, outcome)
        const { calls, timers } = journal.state
        changed = outcome !== undefined || retryTimer in timers || calls.some(({ parked }) => parked)
      }
    }
  }
)
