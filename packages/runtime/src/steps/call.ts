import type { StoreError } from "@noeta/protocol/errors"
import type { ToolFinished } from "@noeta/protocol/event"
import { type ContentBlock, text } from "@noeta/protocol/message"
import { wellFormed } from "@noeta/protocol/text"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { describeCause } from "../describe-cause.ts"
import * as Eager from "../eager.ts"
import { HeldWrites } from "../held-writes.ts"
import { eachPlugin, throughPlugins } from "../hooks.ts"
import type { Hook } from "../plugin.ts"
import type { Run } from "../run.ts"
import { annotateSpan, inSpan } from "../spans.ts"
import type { OpenCall } from "../state.ts"
import { taskHandle } from "../task-handle.ts"
import type { Task } from "../task.ts"
import { type CallContext, isReadOnly, type Park, type Tool, type ToolError, type ToolResult } from "../tool.ts"
import { type Gate, gate } from "./gate.ts"

/** A retry-safe call that was cut off this often is probably what kills the process. */
const maxStarts = 3

const unknownOutcome: ToolResult = {
  isError: true,
  content:
    "Noeta stopped while this call was running, and cannot tell whether it took effect. Check before you repeat it."
}

/** One call, with the writes that will commit together with its next event. */
export interface Call {
  readonly run: Run
  readonly open: OpenCall
  readonly held: HeldWrites
  readonly task: Task
}

/** A call that is cleared to go, with the function that takes it to its result or its next wait. */
export interface Cleared {
  readonly readOnly: boolean
  readonly go: () => Hook
}

export const beginCall = (run: Run, open: OpenCall): Call => {
  const held = new HeldWrites(run)
  return { run, open, held, task: taskHandle(run, held, open.call.id) }
}

const contentOf = ({ content }: ToolResult): ReadonlyArray<ContentBlock> => {
  const blocks = (typeof content === "string" ? [text(content)] : content)
    .filter((block) => block.type !== "text" || block.text.trim())
    .map((block) => (block.type === "text" ? text(wellFormed(block.text)) : block))
  return blocks.length > 0 ? blocks : [text("(no output)")]
}

export const finishCall = ({ open, held }: Call, result: ToolResult, denied?: true): void => {
  const { isError, meta, endTurn } = result
  const event: ToolFinished = {
    type: "ToolFinished",
    callId: open.call.id,
    content: contentOf(result),
    isError: isError || undefined,
    denied,
    meta,
    endTurn
  }
  held.release(event)
}

/** A tool's failure, or a defect in it, is a result that the model reads. Only the store's failure goes further. */
export const orErrorResult = <A, E>(
  attempt: () => Effect.Effect<A, ToolError | E>
): Effect.Effect<A | ToolResult, Exclude<E, ToolError>> =>
  Eager.catchAllCause(Eager.begin(attempt), (cause): Effect.Effect<ToolResult, Exclude<E, ToolError>> => {
    const failure = Cause.failureOption(cause)
    const isOurs = failure._tag === "Some" && /^(StoreError|TurnFailure)$/.test((failure.value as ToolError)?._tag)
    return isOurs || Cause.isInterruptedOnly(cause)
      ? Effect.failCause(cause as Cause.Cause<Exclude<E, ToolError>>)
      : Effect.succeed({ isError: true, content: describeCause(cause) })
  })

export const contextOf = ({ task, open }: Call, intent: unknown = open.intent): CallContext => ({
  task,
  callId: open.call.id,
  intent
})

type Part = () => Effect.Effect<ToolResult | Park, ToolError | StoreError>

const runPart = Eager.fn(function* (call: Call, raw: unknown, part: Part) {
  const { run, task, held, open } = call
  const result = yield* orErrorResult(part)
  if ("park" in result) {
    return held.release({ type: "ToolParked", callId: open.call.id, wait: result.park, memo: result.memo })
  }
  if (result.isError) yield* annotateSpan(run, { "error.type": "tool_error" })
  const ran = raw === open.call.input ? open.call : { ...open.call, input: raw }
  finishCall(call, yield* throughPlugins(task, "afterTool", result, (hook, latest) => hook(task, ran, latest)))
})

/** Runs a part of the tool, and records where that leaves the call. */
const conclude = (call: Call, raw: unknown, part: Part): Hook =>
  inSpan(call.run, "noeta.tool_call", { "gen_ai.tool.name": call.open.call.name }, () => runPart(call, raw, part))

type Allowed = Extract<Gate, { type: "run" }>

/** Gives the call's intent, or the result of a call that cannot be prepared. */
const prepare = Eager.fn(function* ({ task }: Call, { action }: Allowed, readOnly: boolean) {
  const { tool, input, callId } = action
  if (!readOnly) yield* eachPlugin(task, "beforeChange", (hook) => hook(task, action))
  if (!tool.prepare) return { intent: undefined }
  return yield* orErrorResult(() =>
    Eager.map(tool.prepare!(input, { task, callId, intent: undefined }), (intent) => ({ intent }))
  )
})

const start = (call: Call, allowed: Allowed, readOnly: boolean): Hook =>
  Eager.flatMap(prepare(call, allowed, readOnly), (prepared) => {
    const { run, open, held } = call
    const { action, raw, reason } = allowed
    if (!("intent" in prepared)) return conclude(call, raw, () => Effect.succeed(prepared))
    const { intent } = prepared
    const input = raw === open.input ? undefined : raw
    held.release({ type: "ToolStarted", callId: action.callId, input, intent, reason })
    const execute = (): Hook => conclude(call, raw, () => action.tool.run(action.input, contextOf(call, intent)))
    // Intent before effect.
    return readOnly ? execute() : Effect.flatMap(run.journal.flush, execute)
  })

/** A call that was started and has no result is never judged or blindly run again: its tool finds out. */
const recover = Effect.fnUntraced(function* (call: Call, tool: Tool, input: unknown) {
  const { run, open } = call
  const readOnly = isReadOnly(tool, input)
  const repeatable = (tool.retrySafe ?? readOnly) && open.starts < maxStarts
  if (!tool.recover && !repeatable) return finishCall(call, unknownOutcome)
  run.journal.append({ type: "ToolStarted", callId: open.call.id })
  yield* run.journal.flush
  yield* conclude(call, open.input, () => (tool.recover ?? tool.run).call(tool, input, contextOf(call)))
})

const carryOn = (call: Call, tool: Tool, input: unknown): Hook => {
  const { parked, input: raw } = call.open
  const wake = parked?.wake
  return wake
    ? conclude(
        call,
        raw,
        () => tool.resume?.(input, contextOf(call), wake, parked.memo) ?? Effect.succeed(unknownOutcome)
      )
    : recover(call, tool, input)
}

/** Decides whether a call may go. If it may not, its refusal or its wait for approval is recorded. */
export const clear: (call: Call, tool: Tool | undefined) => Effect.Effect<Cleared | "settled" | "asking"> = Eager.fn(
  function* (call: Call, tool: Tool | undefined): Effect.fn.Return<Cleared | "settled" | "asking"> {
    const { run, open, held, task } = call
    const refuse = (result: ToolResult, denied?: true): "settled" => {
      finishCall(call, { ...result, isError: true }, denied)
      return "settled"
    }
    if (open.starts > 0) {
      if (!tool) return refuse(unknownOutcome)
      const decoded = yield* orErrorResult(() => Effect.map(tool.decode(open.input), (input) => ({ input })))
      if (!("input" in decoded)) return refuse(unknownOutcome)
      return { readOnly: isReadOnly(tool, decoded.input), go: () => carryOn(call, tool, decoded.input) }
    }
    if (task.state.turn?.ending?.status === "cancelled")
      return refuse({ content: "Not run: an earlier call was refused." })
    if (!tool) return refuse({ content: `There is no tool named ${open.call.name} for this task.` })
    if (open.call.malformed) return refuse({ content: `Not run: ${open.call.malformed}` })

    const verdict = yield* orErrorResult(() => gate(run, task, tool, open))
    if (!("type" in verdict)) return refuse(verdict)
    if (verdict.type === "run") {
      const readOnly = isReadOnly(tool, verdict.action.input)
      return { readOnly, go: () => start(call, verdict, readOnly) }
    }
    if (verdict.type === "deny") {
      const stop = { status: "cancelled", error: { code: "refused", message: verdict.reason } } as const
      return refuse({ content: verdict.reason, endTurn: verdict.endsTurn ? stop : undefined }, true)
    }
    const input = verdict.raw === open.input ? undefined : verdict.raw
    held.release({ type: "ToolParked", callId: open.call.id, wait: verdict.wait, input })
    return "asking"
  }
)
