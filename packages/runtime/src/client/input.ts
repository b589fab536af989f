import { InvalidRequest, invalidRequest, type StoreError } from "@noeta/protocol/errors"
import { type ContentBlock, text } from "@noeta/protocol/message"
import type { ImageInput, Input } from "@noeta/protocol/requests"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Encoding from "effect/Encoding"
import * as ParseResult from "effect/ParseResult"
import type * as Schema from "effect/Schema"
import type { Content, ContentStoreApi } from "../content-store.ts"
import type { Plugin } from "../plugin.ts"
import { storedText } from "../stored-text.ts"

/** Several times what the largest context window holds. */
const maxMessageLength = 16_000_000
const maxImages = 100

/** Whatever a client sends is stored, and one bad value would make the log unreadable. */
export const validated = <A>(schema: Schema.Schema<A>, value: A): Effect.Effect<A, InvalidRequest> =>
  Either.match(ParseResult.validateEither(schema)(value), { onLeft: invalidRequest, onRight: Effect.succeed })

/** A client's input as message content, with its images checked and staged. */
export const toContent: (
  input: Input,
  plugins: ReadonlyArray<Plugin>,
  store: ContentStoreApi
) => Effect.Effect<
  { readonly blocks: ReadonlyArray<ContentBlock>; readonly contents: ReadonlyArray<Content> },
  InvalidRequest | StoreError
> = Effect.fnUntraced(function* (input, plugins, store) {
  const parts = typeof input === "string" ? [text(input)] : input
  if (parts.reduce((sum, part) => sum + (part.type === "text" ? part.text.length : 0), 0) > maxMessageLength) {
    return yield* new InvalidRequest({ message: `the message is longer than ${maxMessageLength} characters` })
  }
  if (parts.filter((part) => part.type === "image").length > maxImages) {
    return yield* new InvalidRequest({ message: `the message has more than ${maxImages} images` })
  }
  const blocks: Array<ContentBlock> = []
  const contents: Array<Content> = []
  for (const part of parts) {
    if (part.type === "text") {
      if (part.text.trim()) blocks.push(text(storedText(plugins, part.text)))
      continue
    }
    const image = yield* Effect.reduce(
      plugins,
      part,
      (latest: ImageInput, { checkImage }) => checkImage?.(latest) ?? Effect.succeed(latest)
    )
    const bytes = yield* Effect.mapError(
      Encoding.decodeBase64(image.data),
      () => new InvalidRequest({ message: "an image's data is not base64" })
    )
    const content = yield* store.stage(bytes, image.mediaType)
    contents.push(content)
    blocks.push({ type: "image", ref: content.ref })
  }
  return blocks.length > 0 ? { blocks, contents } : yield* new InvalidRequest({ message: "the prompt is empty" })
})
