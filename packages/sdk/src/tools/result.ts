import type { StoreError } from "@noeta/protocol/errors"
import { type ContentBlock, type ContentRef, text } from "@noeta/protocol/message"
import type { Wake } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import type { Park, ToolResult as RuntimeResult } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"

export interface ToolResult {
  /** With `false`, the model reads the output as an error. */
  readonly success?: boolean | undefined
  /** What the model reads: text as it is, anything else as JSON. */
  readonly output?: unknown
  /** Stored text that the model reads when there is no `output`. */
  readonly outputRef?: ContentRef | undefined
  /** Stored content that goes with the result. The model is shown the images among it. */
  readonly artifacts?: ReadonlyArray<ContentRef> | undefined
}

export type ToolReturn = string | void | ToolResult | Park

/** Return it from a tool: the task waits, at no cost and across restarts, and the event's payload is the result. */
export const waitForEvent = (eventKind: string, options: { readonly until?: Date | number } = {}): Park => ({
  park: { on: "signal", name: eventKind, until: options.until === undefined ? undefined : Number(options.until) }
})

/** Return it from a tool: the task sleeps, at no cost and across restarts. */
export const waitUntil = (time: Date | number): Park => ({ park: { on: "timer", until: Number(time) } })

const asText = (output: unknown): string => (typeof output === "string" ? output : (JSON.stringify(output) ?? ""))

export const resultOfWake = (wake: Wake, memo: unknown): RuntimeResult => {
  if (wake.type === "signal") return { content: asText(wake.data ?? `The event ${wake.name} arrived.`) }
  return memo === "signal"
    ? { content: "The event did not arrive in time.", isError: true }
    : { content: "Time is up." }
}

const resultFields = ["success", "output", "outputRef", "artifacts"]

/** Untyped callers may return bare data, which must not be mistaken for a result with no output. */
const asResult = (returned: unknown): ToolResult => {
  if (returned instanceof Error) return { success: false, output: returned.message }
  if (returned?.constructor !== Object) return { output: returned }
  const isResult = Object.keys(returned).every((key) => resultFields.includes(key))
  return isResult ? returned : { success: (returned as ToolResult).success !== false, output: returned }
}

const parked = (park: Park["park"]): RuntimeResult | Park =>
  !("until" in park) || park.until === undefined || Number.isFinite(park.until)
    ? { park, memo: park.on }
    : { content: "The tool asked to wait until an invalid time.", isError: true }

const finished = ({ success, outputRef, artifacts = [] }: ToolResult, output: string): RuntimeResult => {
  const content: Array<ContentBlock> = [text(output)]
  for (const ref of artifacts)
    if (/^image\/(png|jpeg|gif|webp)$/.test(ref.mediaType)) content.push({ type: "image", ref })
  return {
    content,
    isError: success === false,
    meta: outputRef || artifacts.length > 0 ? { outputRef, artifacts } : undefined
  }
}

export const toRuntimeResult = (task: Task, returned: ToolReturn): Effect.Effect<RuntimeResult | Park, StoreError> => {
  const park = (returned as Partial<Park> | undefined)?.park
  if (park?.on) return Effect.succeed(parked(park))
  const result = asResult(returned)
  return result.output === undefined && result.outputRef
    ? Effect.map(task.loadContent(result.outputRef), (bytes) => finished(result, new TextDecoder().decode(bytes)))
    : Effect.succeed(finished(result, asText(result.output)))
}
