import type { Answer } from "@noeta/protocol/inbox"
import type { Wait } from "@noeta/protocol/wait"
import * as Effect from "effect/Effect"
import { describeCause } from "../describe-cause.ts"
import * as Eager from "../eager.ts"
import type { HostVerdict, ToolAction } from "../guards.ts"
import type { Run } from "../run.ts"
import type { OpenCall } from "../state.ts"
import type { Task } from "../task.ts"
import { type Tool, ToolError } from "../tool.ts"

const maxRewrites = 3
const rewrittenTooOften = `The guards rewrote this call more than ${maxRewrites} times.`

/** `raw` is the input as JSON, after any rewrite. */
export type Gate =
  | { readonly type: "run"; readonly action: ToolAction; readonly raw: unknown; readonly reason: string | undefined }
  | { readonly type: "ask"; readonly wait: Wait; readonly raw: unknown }
  | { readonly type: "deny"; readonly reason: string; readonly endsTurn?: boolean | undefined }

const actionOf = (
  task: Task,
  tool: Tool,
  callId: string,
  raw: unknown,
  again: ToolAction["again"]
): Effect.Effect<ToolAction, ToolError> =>
  Eager.map(tool.decode(raw), (input) => ({
    type: "tool",
    callId,
    tool,
    input,
    access: tool.access?.(input, task),
    again
  }))

const refusal = ({ message, interrupt }: Answer): Gate => ({
  type: "deny",
  reason: message?.trim() || "The user refused this call.",
  endsTurn: interrupt
})

/** Takes a call through validation, the guards and whoever may answer for a person, until it is settled. */
export const gate: (run: Run, task: Task, tool: Tool, open: OpenCall) => Effect.Effect<Gate, ToolError> = Eager.fn(
  function* (run: Run, task: Task, tool: Tool, open: OpenCall): Effect.fn.Return<Gate, ToolError> {
    const wake = open.parked?.wake
    let answer = wake?.type === "answer" ? wake.answer : undefined
    let raw = answer?.input ?? open.input
    for (let rewrites = 0; rewrites <= maxRewrites;) {
      if (answer?.decision === "deny") return refusal(answer)
      const again = answer ? "approved" : rewrites > 0 ? "rewritten" : undefined
      const action = yield* actionOf(task, tool, open.call.id, raw, again)
      // Even an approved call is judged again: its input or the rules may have changed while it waited.
      const verdict = yield* run.services.guards.judge(task, action)
      if (verdict.type === "deny") return verdict
      if (verdict.type === "rewrite") {
        // An approval covers the input that was shown, and no other.
        ;[raw, answer] = [verdict.input, undefined]
        rewrites++
      } else if (answer) {
        if (answer.message?.trim() && wake)
          yield* task.note("approval", `With the approval, the user said: ${answer.message}`)
        return { type: "run", action, raw, reason: `approved by ${answer.by ?? "the user"}` }
      } else if (verdict.type === "allow") {
        return { type: "run", action, raw, reason: verdict.reason }
      } else {
        answer = yield* run.services.guards.resolve(task, action, verdict)
        if (!answer && !task.state.config.unattended) {
          const changes = tool.preview && (yield* tool.preview(action.input, task))
          return { type: "ask", wait: { on: "approval", reason: verdict.reason, rules: verdict.rules, changes }, raw }
        }
        if (!answer)
          return { type: "deny", reason: `This call needs approval, and nobody is here to give it: ${verdict.reason}` }
        if (answer.decision === "allow" && answer.input === undefined) {
          return { type: "run", action, raw, reason: `approved by ${answer.by}` }
        }
        raw = answer.input ?? raw
      }
    }
    return { type: "deny", reason: rewrittenTooOften }
  }
)

/** The guards' verdict on a call that the host would make itself, and its input after any rewrite. */
export const judgeForHost = (run: Run, task: Task, toolName: string, given: unknown): Effect.Effect<HostVerdict> =>
  Effect.gen(function* () {
    const tool = (yield* run.services.tools.available(task)).get(toolName)
    if (!tool) return yield* new ToolError({ message: `This task may not use ${toolName}.` })
    const callId = `host_${run.services.newId()}`
    for (let [input, rewrites] = [given, 0]; rewrites <= maxRewrites; rewrites++) {
      const again = rewrites > 0 ? "rewritten" : undefined
      const verdict = yield* run.services.guards.judge(task, yield* actionOf(task, tool, callId, input, again))
      if (verdict.type !== "rewrite") return { ...verdict, input }
      input = verdict.input
    }
    return yield* new ToolError({ message: rewrittenTooOften })
  }).pipe(
    Effect.catchAllCause((cause) =>
      Effect.succeed({ type: "deny", reason: describeCause(cause), input: given } as const)
    )
  )
