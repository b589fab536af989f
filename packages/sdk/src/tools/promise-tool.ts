import type { ContentRef } from "@noeta/protocol/message"
import type { JsonObject } from "@noeta/protocol/model"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Callback, check, fields, satisfying, Text } from "../check.ts"
import { contractOf, type Infer, type ObjectSchema } from "../contract.ts"
import { InvalidOptionsError } from "../errors.ts"
import { callWithSignal } from "../extensions/context.ts"
import type { EffectTool, ToolCallContext } from "./effect-tool.ts"
import { isLegalName, optionalMetadata, requiredMetadata, type ToolMetadata } from "./metadata.ts"
import type { ToolReturn } from "./result.ts"

export interface ToolContext extends Omit<ToolCallContext, "putContent"> {
  /** Aborted when the turn is cancelled or the client shuts down. */
  readonly signal: AbortSignal
  /** Stores content with the call's result, for its `artifacts` or `outputRef`. */
  readonly putContent: (content: Uint8Array | string, mediaType: string) => Promise<ContentRef>
}

export interface Tool<S extends ObjectSchema = any> extends ToolMetadata {
  /** Part of the agent's fingerprint: change it when the tool's behaviour changes. */
  readonly version: string
  /** The model's input is checked against it before any guard sees the call. */
  readonly inputSchema: S
  /** Needed only with a Standard Schema whose library cannot produce a JSON Schema. */
  readonly jsonSchema?: JsonObject | undefined
  /** What it throws, the model reads as the call's error. */
  invoke(input: Infer<S>, context: ToolContext): ToolReturn | Promise<ToolReturn>
}

const Definition = fields(
  { ...optionalMetadata, jsonSchema: Schema.Object },
  { ...requiredMetadata, version: Text, inputSchema: satisfying("a schema", Boolean), invoke: Callback }
)

/** Checks a tool, which may be an instance of a class with fields of its own. */
export const toEffectTool = (field: string, definition: Tool): EffectTool<unknown, unknown, never> => {
  const { name, description, riskLevel, readOnly, retrySafe, version, inputSchema, jsonSchema } = definition
  const metadata = { name, description, riskLevel, readOnly, retrySafe }
  check(field, Definition, { ...metadata, version, inputSchema, jsonSchema, invoke: definition.invoke })
  return {
    ...metadata,
    contract: contractOf(`${field}.inputSchema`, inputSchema, jsonSchema),
    run: (input, context) => {
      const putContent: ToolContext["putContent"] = (content, mediaType) =>
        Effect.runPromise(context.putContent(Buffer.from(content), mediaType))
      return callWithSignal(context, { putContent }, (given) => definition.invoke(input, given))
    }
  }
}

/** Defines a tool, with the type of its input taken from its schema. */
export const tool = <S extends ObjectSchema>(definition: Tool<S>): Tool<S> => {
  check("tool", Definition, definition)
  contractOf("tool.inputSchema", definition.inputSchema, definition.jsonSchema)
  return Object.freeze({ ...definition })
}

/** Tools of this process under one name. The model calls each as `mcp__<name>__<tool>`. */
export interface SdkMcpServer {
  readonly name: string
  readonly version: string
  readonly tools: ReadonlyArray<Tool>
}

const serverName = satisfying(
  "letters, digits, dashes and single underscores",
  (name) => isLegalName(name) && !name.includes("__")
)
export const ServerShape = fields({ version: Text, tools: Schema.Array(Schema.Object) }, { name: serverName })

/** The server's tools, under the names that the model sees. */
export const toolsOfServer = (
  field: string,
  server: SdkMcpServer
): ReadonlyArray<EffectTool<unknown, unknown, never>> =>
  server.tools.map((definition, index) => {
    const name = `mcp__${server.name}__${definition.name}`
    const checked = toEffectTool(`${field}.tools.${index}`, definition)
    if (isLegalName(name)) return { ...checked, name }
    throw new InvalidOptionsError(`${field}.tools.${index}.name`, `${name} is longer than 64 characters`)
  })

export const createSdkMcpServer = (definition: Pick<SdkMcpServer, "name"> & Partial<SdkMcpServer>): SdkMcpServer => {
  check("server", ServerShape, definition)
  const { name, version = "1.0.0", tools = [] } = definition
  const server = Object.freeze({ name, version, tools: Object.freeze([...tools]) })
  toolsOfServer("server", server)
  return server
}
