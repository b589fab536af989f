import type { StoreError } from "@noeta/protocol/errors"
import type { ContentRef, Message, ReplyBlock } from "@noeta/protocol/message"
import type { Effort, ModelInfo, StopReason, ToolSpec, Usage } from "@noeta/protocol/model"
import type { Delta } from "@noeta/protocol/update"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"

/**
 * A pure projection of a log. From one step to the next, `system`, `tools` and each earlier message are the very
 * same objects, so a provider encodes each once and keeps the bytes in a `WeakMap`.
 */
export interface ModelRequest {
  readonly model: ModelInfo
  readonly system: ReadonlyArray<string>
  readonly tools: ReadonlyArray<ToolSpec>
  readonly messages: ReadonlyArray<Message>
  /** Messages before this index were written under another prefix, so signatures on their thinking are void. */
  readonly stableFrom: number
  readonly effort?: Effort | undefined
  readonly thinking?: "adaptive" | "disabled" | undefined
  /** Lowers the model's own output limit. */
  readonly maxOutputTokens?: number | undefined
  /** The same for all requests that share a prefix. */
  readonly cacheKey: string
  readonly loadContent: (ref: ContentRef) => Effect.Effect<Uint8Array, StoreError>
}

export interface ModelReply {
  /** The runtime replaces each call's id with its own, and drops blank text. */
  readonly content: ReadonlyArray<ReplyBlock>
  readonly stopReason: StopReason
  readonly usage: Usage
  readonly costUsd?: number | undefined
}

export type ReplyDelta = Extract<Delta, { index: number }>

/** An encoded request. */
export interface PreparedCall {
  /** A short hash of the body, the same whenever an equal request is prepared. */
  readonly digest: string
  readonly body: () => Uint8Array
  /** Makes one attempt, which may start at once; the runtime does the retrying. Interruption aborts it. */
  readonly send: (onDelta: (delta: ReplyDelta) => void) => Effect.Effect<ModelReply, ProviderError>
}

export class ProviderError extends Data.TaggedError("ProviderError")<{
  readonly reason:
    | "rate_limit"
    | "server"
    | "network"
    | "auth"
    | "quota"
    | "context_overflow"
    | "image_rejected"
    | "thinking_rejected"
    | "bad_request"
  /** Never holds a credential. */
  readonly message: string
  readonly retryable: boolean
  readonly retryAfterMillis?: number | undefined
  readonly httpStatus?: number | undefined
}> {}

export interface ProviderApi {
  /** Turns an id or an alias into a model and its route. It is asked once per turn. */
  readonly resolve: (model: string) => Effect.Effect<ModelInfo, ProviderError>
  /** Needs no network and no credential, so past requests can be rebuilt offline. */
  readonly prepare: (request: ModelRequest) => Effect.Effect<PreparedCall, ProviderError | StoreError>
  readonly models: Effect.Effect<ReadonlyArray<ModelInfo>>
  /** For a host that names a provider and no model. */
  readonly defaultModel?: string | undefined
  /** Its credentials, for a host to keep from commands and from the store. */
  readonly secrets?: ReadonlyArray<string> | undefined
}

export class Provider extends Context.Tag("noeta/Provider")<Provider, ProviderApi>() {}
