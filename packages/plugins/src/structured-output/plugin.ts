import { InvalidRequest } from "@noeta/protocol/errors"
import type { ModelReplied } from "@noeta/protocol/event"
import type { JsonObject } from "@noeta/protocol/model"
import { permitsTool } from "@noeta/protocol/task-config"
import { weakMemo } from "@noeta/protocol/weak-memo"
import { pluginLayer } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import { TurnFailure } from "@noeta/runtime/task"
import { type Tool, ToolError } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import { type Validator, validatorOf } from "./validator.ts"

const name = "StructuredOutput"
const maxAttempts = 5

const triesToAnswer = ({ content, stopReason }: ModelReplied): boolean => {
  const calls = content.filter((block) => block.type === "tool_call")
  return calls.length === 0 ? stopReason === "end_turn" : calls.some((call) => call.name === name)
}

/** Replies since the last prompt that tried to give the answer. A valid one would have ended the turn. */
const attempts: Projection<number> = {
  name: "structured-output",
  version: 1,
  initial: 0,
  reads: ["Prompted", "ModelReplied"],
  reduce: (count, { event }) => {
    if (event.type === "Prompted") return 0
    return event.type === "ModelReplied" && triesToAnswer(event) ? count + 1 : count
  }
}

const load = (schema: JsonObject): Effect.Effect<Validator, InvalidRequest> =>
  Effect.tryPromise({
    try: () => validatorOf(schema),
    catch: (error) =>
      new InvalidRequest({ message: `outputSchema is not a usable JSON Schema: ${(error as Error).message}` })
  })

const toolFor = (schema: JsonObject): Tool => ({
  name,
  description: "Give your final answer. Call this once, when the work is done: it ends your turn.",
  inputSchema: schema,
  readOnly: true,
  access: () => ({ harmless: true }),
  decode: Effect.fnUntraced(function* (input) {
    const validate = yield* Effect.mapError(load(schema), ({ message }) => new ToolError({ message }))
    const issues = validate(input)
    return issues ? yield* new ToolError({ message: `The answer does not match the schema: ${issues}` }) : input
  }),
  run: (answer) => Effect.succeed({ content: "Answer accepted.", endTurn: { status: "done", answer } })
})

const none: ReadonlyArray<Tool> = []
const toolsOfSchema = weakMemo((schema: JsonObject): ReadonlyArray<Tool> => [toolFor(schema)])

const toolsFor = (schema: JsonObject | null | undefined): ReadonlyArray<Tool> => (schema ? toolsOfSchema(schema) : none)

/** The newest models refuse a forced tool choice, so this asks, validates and asks again. */
export const structuredOutputPlugin = pluginLayer({
  name: "structured-output",
  projections: [attempts],
  // A list of tools says what the model may do, and answering is no part of that.
  onCreate: (draft) => {
    const { config } = draft
    const tools = config.restrictions?.tools
    if (!config.outputSchema || !tools || tools.includes(name)) return Effect.succeed(draft)
    return Effect.succeed({
      ...draft,
      config: { ...config, restrictions: { ...config.restrictions, tools: [...tools, name] } }
    })
  },
  checkConfig: ({ outputSchema }) => (outputSchema ? Effect.asVoid(load(outputSchema)) : Effect.void),
  steadyTools: true,
  tools: (task) => Effect.succeed(toolsFor(task.state.config.outputSchema)),
  beforeModel: (task) => {
    const { outputSchema, restrictions } = task.state.config
    if (!outputSchema) return Effect.void
    if (!permitsTool(restrictions, name)) {
      return new TurnFailure({
        code: "config_error",
        message: `outputSchema needs the ${name} tool, which this task may not use.`
      })
    }
    if (task.read(attempts) < maxAttempts) return Effect.void
    return new TurnFailure({
      code: "max_structured_output_retries",
      message: `The model gave no answer that matches the schema in ${maxAttempts} attempts.`
    })
  },
  guard: (task, action) =>
    Effect.succeed(
      action.type === "finish" && task.state.config.outputSchema && task.state.turn?.ending === undefined
        ? { type: "deny", reason: `Your answer counts only when you give it by calling the ${name} tool. Call it now.` }
        : undefined
    )
})
