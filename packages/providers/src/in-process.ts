import type { Message } from "@noeta/protocol/message"
import type { ModelInfo } from "@noeta/protocol/model"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "@noeta/runtime/eager"
import type { ModelReply, ModelRequest, ProviderApi, ProviderError, ReplyDelta } from "@noeta/runtime/provider"
import * as Effect from "effect/Effect"
import { chain, sharedLength } from "./digest.ts"

export type Complete = (
  request: ModelRequest,
  onDelta: (delta: ReplyDelta) => void
) => Effect.Effect<ModelReply, ProviderError>

export interface InProcessOptions {
  /** The provider's name, as tasks record it. */
  readonly name?: string | undefined
  /** Overrides what is assumed of each model: a 200,000-token window, vision, and replies that state their cost. */
  readonly model?: Partial<ModelInfo> | ((id: string) => Partial<ModelInfo>) | undefined
  /** The ids to offer in a list of models. Any id resolves. */
  readonly models?: ReadonlyArray<string> | undefined
}

// A store gives an event back with its keys in their first order, so a rebuilt request has the same JSON.
const digestOf = weakMemo((part: object) => chain("", JSON.stringify(part)))

/** The messages last seen in the conversation that starts with this one, and the digest up to each. */
const trailOf = weakMemo((_first: Message) => ({ messages: [] as Array<Message>, digests: [] as Array<string> }))

const conversationDigest = (messages: ReadonlyArray<Message>): string => {
  if (!messages[0]) return ""
  const trail = trailOf(messages[0])
  const shared = sharedLength(trail.messages, messages)
  if (shared < trail.messages.length) trail.messages.length = trail.digests.length = shared
  for (let index = shared; index < messages.length; index++) {
    trail.messages.push(messages[index]!)
    trail.digests.push(chain(trail.digests.at(-1) ?? "", JSON.stringify(messages[index])))
  }
  return trail.digests.at(-1) ?? ""
}

/** A provider made of one function, for models that live in this process or behind a client of your own. */
export const inProcessProvider = (complete: Complete, options?: InProcessOptions): ProviderApi =>
  eagerProvider((request, onDelta) => Effect.suspend(() => complete(request, onDelta)), options)

/** The same, but `send` calls `complete` at once. It is for the runtime alone, since a wrapper could not retry or delay it. */
export const eagerProvider = (complete: Complete, options: InProcessOptions = {}): ProviderApi => {
  const describe = (id: string): ModelInfo => ({
    id,
    provider: options.name ?? "in-process",
    family: "in_process",
    contextWindow: 200_000,
    maxOutputTokens: 32_000,
    vision: true,
    priced: true,
    ...(typeof options.model === "function" ? options.model(id) : options.model)
  })
  return {
    defaultModel: options.models?.[0] ?? options.name ?? "default",
    resolve: (id) => Effect.sync(() => describe(id)),
    models: Effect.sync(() => (options.models ?? []).map(describe)),
    prepare: (request) => {
      const { model, system, tools, messages, effort, thinking, maxOutputTokens } = request
      const settings = { model: model.id, effort, thinking, maxOutputTokens }
      return Effect.succeed({
        digest: chain(digestOf(system) + digestOf(tools) + conversationDigest(messages), JSON.stringify(settings)),
        body: () => Buffer.from(JSON.stringify({ ...settings, system, tools, messages })),
        send: (onDelta) => Eager.begin(() => complete(request, onDelta))
      })
    }
  }
}

/** Announces a finished reply's blocks, for a model that does not stream. */
export const emitDeltas = (reply: ModelReply, onDelta: (delta: ReplyDelta) => void): void =>
  reply.content.forEach((block, index) =>
    onDelta(
      block.type === "tool_call"
        ? { kind: "tool_input", index, name: block.name, text: JSON.stringify(block.input) }
        : { kind: block.type, index, text: block.text }
    )
  )
