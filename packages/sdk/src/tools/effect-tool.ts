import type { StoreError } from "@noeta/protocol/errors"
import type { ContentRef } from "@noeta/protocol/message"
import * as Eager from "@noeta/runtime/eager"
import type { Verdict } from "@noeta/runtime/guards"
import { type Plugin, pluginLayer, type Plugins } from "@noeta/runtime/plugin"
import { type CallContext, type Tool as RuntimeTool, ToolError } from "@noeta/runtime/tool"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"
import { Callback, check, fields, satisfying } from "../check.ts"
import { asStored, type Contract, contractOf } from "../contract.ts"
import { describeError } from "../extensions/context.ts"
import { optionalMetadata, requiredMetadata, type ToolMetadata } from "./metadata.ts"
import { resultOfWake, type ToolReturn, toRuntimeResult } from "./result.ts"

export interface ToolCallContext {
  readonly taskId: string
  /** Unique across tasks, and the same for every attempt: use it as an idempotency key. */
  readonly callId: string
  readonly workspaceDir: string
  /** Shows text to whoever watches the task. It is not stored, and the model does not see it. */
  readonly progress: (text: string) => void
  /** Stores bytes with the call's result, for its `artifacts` or `outputRef`. */
  readonly putContent: (bytes: Uint8Array, mediaType: string) => Effect.Effect<ContentRef, StoreError>
}

interface Behaviour<Input, E, R> {
  /** Each call has a Scope of its own, and is interrupted when its turn is cancelled. */
  readonly run: (input: Input, context: ToolCallContext) => Effect.Effect<ToolReturn, E, R>
  /** What the model reads when `run` fails. By default the error's message, or else its tag. */
  onError?(error: E): string
}

export interface EffectTool<Input = any, E = any, R = any> extends ToolMetadata, Behaviour<Input, E, R> {
  readonly contract: Contract
}

const Definition = fields(
  { ...optionalMetadata, onError: Callback },
  { ...requiredMetadata, input: satisfying("a Schema", Boolean), run: Callback }
)

/** Defines a tool from a Schema. The services that `run` needs become needs of the Layer that mounts it. */
export const tool = <Input, Encoded, E = never, R = never>(
  definition: ToolMetadata & { readonly input: Schema.Schema<Input, Encoded> } & Behaviour<Input, E, R>
): EffectTool<Input, E, R> => {
  check("tool", Definition, definition)
  const { input, ...rest } = definition
  return { ...rest, contract: contractOf("tool.input", input) }
}

const callContext = ({ task, callId }: CallContext): ToolCallContext => ({
  taskId: task.id,
  callId,
  workspaceDir: task.state.config.cwd,
  progress: (text) => task.emit({ kind: "tool_output", callId, text }),
  putContent: task.putContent
})

const toRuntimeTool = (definition: EffectTool<any, any, never>): RuntimeTool => {
  const { name, description, contract, readOnly, retrySafe, run } = definition
  const { onError = describeError } = definition
  return {
    name,
    description,
    inputSchema: contract.jsonSchema,
    readOnly,
    retrySafe,
    decode: (input) =>
      Eager.mapError(
        // The original belongs to the log, and a tool may change what it is given.
        contract.decode(asStored(input)),
        (issues) => new ToolError({ message: `Invalid input for ${name}: ${issues}` })
      ),
    run: (input, context) =>
      Eager.matchEffect(run(input, callContext(context)), {
        onSuccess: (returned) => toRuntimeResult(context.task, returned),
        onFailure: (error) => new ToolError({ message: onError(error) })
      }),
    resume: (_input, _context, wake, memo) => Effect.succeed(resultOfWake(wake, memo))
  }
}

const lowRisk = Effect.succeed<Verdict>({ type: "allow", approve: true, reason: "a low-risk tool" })

/** The tools as the runtime runs them, and the guard that lets the low-risk ones run without asking. */
export const mountTools = (
  definitions: ReadonlyArray<EffectTool<any, any, never>>
): { readonly tools: ReadonlyArray<RuntimeTool>; readonly guard: NonNullable<Plugin["guard"]> } => {
  const tools = definitions.map(toRuntimeTool)
  const trusted = new Set(tools.filter((_, index) => (definitions[index]?.riskLevel ?? "low") === "low"))
  return {
    tools,
    guard: (_task, action) => (action.type === "tool" && trusted.has(action.tool) ? lowRisk : Eager.nothing)
  }
}

/** The services of the Layer being built, without those that belong to each call. */
export const capturedServices = <R>(): Effect.Effect<Context.Context<any>, never, R> =>
  Effect.map(
    Effect.context<R>(),
    (context) => Context.omit(Scope.Scope, Tracer.ParentSpan)(context) as Context.Context<any>
  )

const providedWith =
  (services: Context.Context<any>) =>
  (definition: EffectTool): EffectTool<any, any, never> => ({
    ...definition,
    run: (input, context) => Effect.provide(Effect.scoped(definition.run(input, context)), services)
  })

type NeedsOf<T> = T extends EffectTool<any, any, infer R> ? Exclude<R, Scope.Scope> : never

/** Gives these tools to every agent whose list of tools does not leave them out. */
export const toolLayer = <const Tools extends ReadonlyArray<EffectTool>>(
  ...tools: Tools
): Layer.Layer<never, never, Plugins | NeedsOf<Tools[number]>> =>
  pluginLayer(
    Effect.map(capturedServices<never>(), (services) => ({
      name: "tools",
      ...mountTools(tools.map(providedWith(services)))
    }))
  )
