import * as Effect from "effect/Effect"
import * as Eager from "../eager.ts"
import type { Hook } from "../plugin.ts"
import type { Run } from "../run.ts"
import { sideBySide } from "../side-by-side.ts"
import type { OpenCall } from "../state.ts"
import type { Task } from "../task.ts"
import { isReadOnly, type Tool } from "../tool.ts"
import { beginCall, clear, type Cleared, contextOf, finishCall, orErrorResult } from "./call.ts"

const maxConcurrentCalls = 10

const onlyReads = (tool: Tool | undefined, open: OpenCall): Effect.Effect<boolean> =>
  tool
    ? Effect.suspend(() => tool.decode(open.input)).pipe(
        Effect.map((input) => isReadOnly(tool, input)),
        Effect.catchAllCause(() => Effect.succeed(false))
      )
    : Effect.succeed(true)

/** Clears the reply's next calls that may run together, and the one that follows them alone. It stops at the first ask. */
const clearNext = Eager.fn(function* (run: Run, task: Task) {
  const tools = yield* run.services.tools.available(task)
  const together: Array<Cleared> = []
  let alone: Cleared | undefined
  let behindOthers = false
  let asking = false
  for (const open of task.state.calls.filter(({ result }) => !result)) {
    const tool = tools.get(open.call.name)
    const fresh = open.starts === 0 && !open.parked
    if (open.parked && !open.parked.wake) {
      asking ||= open.parked.wait.on === "approval"
      behindOthers = true
      continue
    }
    // A call that changes something is judged only once the calls before it have their results.
    if (fresh && (asking || (behindOthers && !tool?.concurrent && !(yield* onlyReads(tool, open))))) break
    const cleared = yield* clear(beginCall(run, open), tool)
    if (cleared === "asking") asking = true
    if (typeof cleared === "string") continue
    behindOthers = true
    if (cleared.readOnly || tool?.concurrent) together.push(cleared)
    else {
      alone = cleared
      break
    }
  }
  return { together, alone }
})

/** Runs the reply's next call, or its next run of read-only calls together. */
export const runTools = (run: Run, task: Task): Hook =>
  Eager.flatMap(clearNext(run, task), ({ together, alone }) => {
    if (together.length > 1) {
      return Effect.flatMap(
        sideBySide(together, ({ go }) => go(), maxConcurrentCalls),
        () => alone?.go() ?? Effect.void
      )
    }
    const first = together[0]?.go() ?? Effect.void
    return alone ? Eager.flatMap(first, alone.go) : first
  })

/** Gives every open call its one result, after letting each started tool end what it still runs. */
export const abortCalls: (run: Run, task: Task, reason: string) => Effect.Effect<void> = Eager.fn(function* (
  run: Run,
  task: Task,
  reason: string
) {
  const open = task.state.calls.filter(({ result }) => !result)
  if (open.length === 0) return
  const tools = yield* Effect.orElseSucceed(run.services.tools.available(task), () => new Map<string, Tool>())
  const abort = Effect.fnUntraced(function* (each: OpenCall) {
    const call = beginCall(run, each)
    const tool = each.starts > 0 ? tools.get(each.call.name) : undefined
    const reported = tool?.abort
      ? yield* orErrorResult(() =>
          Effect.flatMap(tool.decode(each.input), (input) => tool.abort!(input, contextOf(call)))
        ).pipe(Effect.orElseSucceed(() => undefined))
      : undefined
    const content = each.starts > 0 ? `Interrupted before it finished: ${reason}` : `Not run: ${reason}`
    finishCall(call, reported ?? { content, isError: true, meta: { interrupted: true } })
  })
  yield* sideBySide(open, abort, maxConcurrentCalls)
})
