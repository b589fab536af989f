import * as Schema from "effect/Schema"
import { clip } from "./text.ts"

/** Names bytes in the content store. `hash` is their SHA-256, in hex. */
export const ContentRef = Schema.Struct({ hash: Schema.String, size: Schema.Number, mediaType: Schema.String })
export type ContentRef = typeof ContentRef.Type

export const TextBlock = Schema.Struct({ type: Schema.Literal("text"), text: Schema.String })
export type TextBlock = typeof TextBlock.Type

export const ImageBlock = Schema.Struct({ type: Schema.Literal("image"), ref: ContentRef })
export type ImageBlock = typeof ImageBlock.Type

/** What a person, the host or a tool can put in front of the model. */
export const ContentBlock = Schema.Union(TextBlock, ImageBlock)
export type ContentBlock = typeof ContentBlock.Type

/** Vendor fields that must go back untouched, and only to the provider that sent them. */
const opaque = Schema.optional(Schema.Unknown)

export const ReplyTextBlock = Schema.Struct({ ...TextBlock.fields, opaque })
export type ReplyTextBlock = typeof ReplyTextBlock.Type

export const ThinkingBlock = Schema.Struct({ type: Schema.Literal("thinking"), text: Schema.String, opaque })
export type ThinkingBlock = typeof ThinkingBlock.Type

export const ToolCall = Schema.Struct({
  type: Schema.Literal("tool_call"),
  /** Ours, never the vendor's: unique across tasks, and legal for every provider. */
  id: Schema.String,
  name: Schema.String,
  input: Schema.Unknown,
  /** Why the arguments could not be read. Such a call has `{}` as its input and never runs. */
  malformed: Schema.optional(Schema.String),
  opaque
})
export type ToolCall = typeof ToolCall.Type

export const ReplyBlock = Schema.Union(ReplyTextBlock, ThinkingBlock, ToolCall)
export type ReplyBlock = typeof ReplyBlock.Type

export interface ToolResultBlock {
  readonly type: "tool_result"
  readonly callId: string
  readonly content: ReadonlyArray<ContentBlock>
  readonly isError: boolean
}

/** Tool results come first, in the order of their calls. */
export interface UserMessage {
  readonly role: "user"
  readonly content: ReadonlyArray<ToolResultBlock | ContentBlock>
}

export interface AssistantMessage {
  readonly role: "assistant"
  readonly content: ReadonlyArray<ReplyBlock>
  readonly origin: { readonly provider: string; readonly model: string }
}

export type Message = UserMessage | AssistantMessage

export const text = (value: string): TextBlock => ({ type: "text", text: value })

/** The text blocks of some content, one after another. */
export const textOf = (blocks: ReadonlyArray<ReplyBlock | ToolResultBlock | ContentBlock>): string => {
  let joined: string | undefined
  for (const block of blocks) {
    if (block.type === "text") joined = joined === undefined ? block.text : `${joined}\n${block.text}`
  }
  return joined ?? ""
}

export const titleOf = (content: ReadonlyArray<ContentBlock>): string | undefined =>
  clip(clip(textOf(content).trimStart(), 400).replace(/\s+/g, " "), 100).trim() || undefined
