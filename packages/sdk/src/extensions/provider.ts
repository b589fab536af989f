import type { ContentRef } from "@noeta/protocol/message"
import { type ModelInfo, noUsage } from "@noeta/protocol/model"
import { type Complete, eagerProvider, emitDeltas } from "@noeta/providers/in-process"
import { fatal } from "@noeta/providers/wire/errors"
import * as Eager from "@noeta/runtime/eager"
import {
  type ModelReply,
  type ModelRequest,
  type ProviderApi,
  ProviderError,
  type ReplyDelta
} from "@noeta/runtime/provider"
import * as Effect from "effect/Effect"
import { type Awaitable, callNow, callWithSignal, describeError } from "./context.ts"

export interface LLMRequest extends Omit<ModelRequest, "loadContent"> {
  readonly signal: AbortSignal
  /** The bytes of an image in `messages`. */
  readonly loadContent: (ref: ContentRef) => Promise<Uint8Array>
}

/** Text alone is short for a reply of that text. */
export type LLMResponse = string | (Pick<ModelReply, "content"> & Partial<ModelReply>)

export interface LLMProvider {
  readonly name?: string | undefined
  /** The only models that it serves. The first is the default. */
  readonly models?: ReadonlyArray<string> | undefined
  /** By default a model has a window of 200,000 tokens and vision, and no price. Say `priced` if replies state `costUsd`. */
  readonly modelInfo?: Partial<ModelInfo> | undefined
  /** One attempt. Throw a `ProviderError` that is `retryable` to have it made again. */
  complete(request: LLMRequest): Awaitable<LLMResponse>
}

export interface StreamingProvider extends LLMProvider {
  /** Used in place of `complete`. It still returns the whole reply. */
  completeStreaming(request: LLMRequest, onDelta: (delta: ReplyDelta) => void): Awaitable<LLMResponse>
}

export type AnyProvider = LLMProvider | StreamingProvider | ProviderApi

const toReply = (response: LLMResponse): ModelReply => {
  if (typeof response === "string") return toReply({ content: [{ type: "text", text: response }] })
  if (!Array.isArray(response?.content)) throw new Error("the provider returned neither text nor { content }")
  const { content, stopReason, usage = noUsage, costUsd } = response
  const calls = content.some(({ type }) => type === "tool_call")
  return { content, usage, costUsd, stopReason: stopReason ?? (calls ? "tool_use" : "end_turn") }
}

const toProviderError = (error: unknown): ProviderError =>
  error instanceof ProviderError ? error : fatal("bad_request", describeError(error))

export const toProviderApi = (provider: AnyProvider): ProviderApi => {
  if ("prepare" in provider) return provider
  const { name = "custom", models, modelInfo } = provider
  const streams = "completeStreaming" in provider
  const complete: Complete = (request, onDelta) => {
    const loadContent: LLMRequest["loadContent"] = (ref) => Effect.runPromise(request.loadContent(ref))
    const responding = callWithSignal(request, { loadContent }, (given) =>
      streams ? provider.completeStreaming(given, onDelta) : provider.complete(given)
    )
    const accept = (response: LLMResponse): ModelReply => {
      const reply = toReply(response)
      if (!streams) emitDeltas(reply, onDelta)
      return reply
    }
    return Eager.mapError(
      Eager.flatMap(responding, (response) => callNow(() => accept(response))),
      toProviderError
    )
  }
  const api = eagerProvider(complete, { name, models, model: { priced: false, ...modelInfo } })
  return {
    ...api,
    resolve: (model) =>
      !models || models.includes(model)
        ? api.resolve(model)
        : fatal("bad_request", `${name} has only ${models.join(", ")}`)
  }
}
