import type { ModelReplied } from "@noeta/protocol/event"
import type { ReplyBlock } from "@noeta/protocol/message"
import { noUsage, promptTokens } from "@noeta/protocol/model"
import type { Outcome } from "@noeta/protocol/outcome"
import { wellFormed, wellFormedJson } from "@noeta/protocol/text"
import * as Effect from "effect/Effect"
import * as Eager from "../eager.ts"
import { eachPlugin, runHook } from "../hooks.ts"
import type { Hook } from "../plugin.ts"
import type { Decision } from "../policy.ts"
import type { ModelReply, ProviderError, ReplyDelta } from "../provider.ts"
import { requestOf } from "../request.ts"
import type { Run } from "../run.ts"
import { annotateSpan, inSpan } from "../spans.ts"
import type { TaskState } from "../state.ts"
import { type Task, TurnFailure } from "../task.ts"
import { prime } from "./prime.ts"
import { backOff, maxAttempts } from "./retry.ts"

const newCallId = (run: Run): string => `call_${run.services.newId().slice(-22).replaceAll("-", "")}`

const cleaned = (block: ReplyBlock, nextCallId: () => string): ReplyBlock =>
  block.type === "tool_call"
    ? { ...block, id: nextCallId(), name: wellFormed(block.name), input: wellFormedJson(block.input ?? {}) }
    : { ...block, text: wellFormed(block.text) }

/** One bad block would be resent for ever, so a reply is cleaned before it is recorded. */
const toEvent = (reply: ModelReply, nextCallId: () => string): ModelReplied => ({
  type: "ModelReplied",
  content: (reply.stopReason === "refusal" ? [] : reply.content)
    .filter((block) => block.type !== "text" || block.text.trim())
    .map((block) => cleaned(block, nextCallId)),
  stopReason: reply.stopReason,
  usage: { ...reply.usage, input: reply.usage.input || 0, output: reply.usage.output || 0 },
  costUsd: reply.costUsd || undefined
})

const attempt = Eager.fn(function* (run: Run, task: Task, maxOutputTokens: number | undefined) {
  const request = requestOf(task.state, task.loadContent, maxOutputTokens)
  yield* annotateSpan(run, { "gen_ai.request.model": request.model.id })
  const call = yield* run.services.provider.prepare(request)
  run.journal.append({ type: "ModelCalled", digest: call.digest, maxOutputTokens })

  const streamedIds = new Map<number, string>()
  const onDelta = (delta: ReplyDelta): void => {
    if (delta.kind === "text") run.streamed += delta.text
    if (delta.kind !== "tool_input") return task.emit(delta)
    const callId = streamedIds.get(delta.index) ?? newCallId(run)
    streamedIds.set(delta.index, callId)
    task.emit({ kind: delta.kind, index: delta.index, name: delta.name, text: delta.text, callId })
  }
  const reply = yield* call.send(onDelta)
  run.streamed = ""
  const ids = [...streamedIds.values()]
  run.journal.append(toEvent(reply, () => ids.shift() ?? newCallId(run)))
  yield* annotateSpan(run, {
    "gen_ai.usage.input_tokens": promptTokens(reply.usage),
    "gen_ai.usage.output_tokens": reply.usage.output
  })
})

const repair = Effect.fnUntraced(function* (task: Task, error: ProviderError) {
  for (const { name, onModelError } of task.plugins) {
    const repaired = onModelError && (yield* runHook(name, () => onModelError(task, error)))
    if (repaired) return repaired
  }
  return undefined
})

const outcomeOf = ({ reason, message, retryable, httpStatus }: ProviderError): Outcome => ({
  status: "failed",
  error: { code: reason === "context_overflow" ? reason : "llm_error", message, retryable, httpStatus }
})

/** Whoever started a one-shot run is waiting for its end, and so for its sub-agents too. */
const mayPark = (run: Run, state: TaskState): Effect.Effect<boolean> =>
  Effect.match(state.parent ? run.services.states.load(state.rootId) : Effect.succeed(state), {
    onSuccess: ({ config }) => !config.unattended && !config.oneShot,
    onFailure: () => false
  })

/** Gets the model's next reply, or schedules another try. It returns the turn's outcome when it gives up. */
export const callModel: (run: Run, task: Task) => Hook<Outcome | undefined> = Eager.fn(function* (
  run: Run,
  task: Task
) {
  const attempts = (): number => task.state.turn?.attempts ?? 0
  if (attempts() >= maxAttempts) {
    return yield* new TurnFailure({
      code: "restart_limit",
      message: `A model call went unanswered ${maxAttempts} times`
    })
  }
  yield* prime(run, task)
  yield* eachPlugin(task, "beforeModel", (hook) => hook(task))
  let maxOutputTokens: number | undefined
  for (let tries = 1; ; tries++) {
    const error = yield* Eager.catchAll(
      inSpan(run, "noeta.model_call", {}, () => attempt(run, task, maxOutputTokens)),
      (failure) => (failure._tag === "ProviderError" ? Effect.succeed(failure) : Effect.fail(failure))
    )
    if (!error) return undefined
    run.streamed = ""
    if (attempts() > 0 && (yield* backOff(run, error, attempts(), yield* mayPark(run, task.state)))) return undefined
    const repaired = Math.max(tries, attempts()) < maxAttempts ? yield* repair(task, error) : undefined
    if (!repaired) return outcomeOf(error)
    maxOutputTokens = repaired.maxOutputTokens
  }
})

/** Records a reply that the policy wrote, or what had streamed when the turn was stopped. */
export const replyWithoutModel = (
  run: Run,
  { text = "", calls = [] }: Omit<Extract<Decision, { type: "reply" }>, "type">,
  stopReason: ModelReply["stopReason"] = calls.length > 0 ? "tool_use" : "end_turn"
): void => {
  const content: ReadonlyArray<ReplyBlock> = [
    { type: "text", text },
    ...calls.map((call) => ({ type: "tool_call" as const, id: "", ...call }))
  ]
  run.journal.append(toEvent({ content, stopReason, usage: noUsage }, () => newCallId(run)))
}
