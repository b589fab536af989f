import type { StoreError } from "@noeta/protocol/errors"
import type { ContentRef, Message } from "@noeta/protocol/message"
import { wellFormedJson } from "@noeta/protocol/text"
import { weakMemo } from "@noeta/protocol/weak-memo"
import type { ModelRequest } from "@noeta/runtime/provider"
import * as Effect from "effect/Effect"
import { chain, sharedLength } from "../digest.ts"
import { traitsOf } from "../traits.ts"
import { isBlank } from "./content.ts"
import type { WireFormat } from "./format.ts"
import { Transcript } from "./transcript.ts"

export interface EncodedBody {
  readonly digest: string
  readonly parts: ReadonlyArray<Uint8Array>
}

/** The members of a JSON object or list, without its brackets. */
const members = (value: object): string => {
  const json = JSON.stringify(value)
  // A surrogate is escaped only when it stands alone.
  return (/\\ud[89a-f]/.test(json) ? JSON.stringify(wellFormedJson(value)) : json).slice(1, -1)
}

const slotOf = weakMemo((_owner: object) => ({ variant: "", value: undefined as unknown }))

/** Keeps one value for as long as its owner lives, and makes it anew when the variant changes. */
const kept = <A>(owner: object, variant: string, make: () => A): A => {
  const slot = slotOf(owner)
  if (slot.variant !== variant) Object.assign(slot, { variant, value: make() })
  return slot.value as A
}

interface Section {
  readonly bytes: Uint8Array
  readonly digest: string
}

const section = (json: string): Section => ({ bytes: Buffer.from(json), digest: chain("", json) })

const toolsSection = (format: WireFormat, { tools }: ModelRequest): Section =>
  kept(tools, `tools ${format.name}`, () =>
    section(tools.length > 0 ? `,${members({ tools: tools.map(format.tool) })}` : "")
  )

/** Ends inside the open list, where the first message goes. */
const systemSection = (format: WireFormat, { system, model }: ModelRequest): Section =>
  kept(system, `system ${format.name} ${traitsOf(model).cacheTtl}`, () => {
    const texts = system.filter((text) => !isBlank(text))
    const { fields, items } = texts.length > 0 ? format.system(texts, traitsOf(model)) : {}
    return section(`${fields ? `,${members(fields)}` : ""},"${format.listField}":[${items ? `${members(items)},` : ""}`)
  })

const imagesIn = (messages: ReadonlyArray<Message>): Array<ContentRef> =>
  messages
    .flatMap((message) => (message.role === "user" ? message.content : []))
    .flatMap((block) => (block.type === "tool_result" ? block.content : [block]))
    .flatMap((block) => (block.type === "image" ? [block.ref] : []))

const closing = Buffer.from("]}")

/** Encodes only the messages that are new since the conversation's last request, and copies none of the others. */
export const encodeBody: (format: WireFormat, request: ModelRequest) => Effect.Effect<EncodedBody, StoreError> =
  Effect.fnUntraced(function* (format, request) {
    const { model, messages, stableFrom } = request
    const traits = traitsOf(model)
    const variant = [format.name, model.provider, model.id, model.vision, traits.callIdLength, stableFrom].join(" ")
    const transcript = kept(messages[0] ?? messages, variant, () => new Transcript())

    const images = new Map<string, string>()
    const unloadedImages = (): Array<ContentRef> =>
      imagesIn(messages.slice(sharedLength(transcript.messages, messages))).filter((ref) => !images.has(ref.hash))
    // Asked again after each wait, in which another request may have changed the transcript.
    for (let refs = model.vision ? unloadedImages() : []; refs.length > 0; refs = unloadedImages()) {
      for (const ref of refs) images.set(ref.hash, Buffer.from(yield* request.loadContent(ref)).toString("base64"))
    }

    const itemsOf = (message: Message, index: number): Array<object> => {
      if (message.role === "user") {
        return format.user(message, { traits, image: (ref) => images.get(ref.hash), previous: messages[index - 1] })
      }
      const own = message.origin.provider === model.provider && message.origin.model === model.id
      return format.assistant(message, { traits, own, signed: own && index >= stableFrom })
    }
    transcript.truncate(sharedLength(transcript.messages, messages))
    for (const message of messages.slice(transcript.messages.length)) {
      const index = transcript.messages.length
      transcript.append(message, `${index > 0 ? "," : ""}${members(itemsOf(message, index))}`)
    }

    const settings = `{${members(format.settings(request, traits))}`
    const tools = toolsSection(format, request)
    const system = systemSection(format, request)
    const parts = [Buffer.from(settings), tools.bytes, system.bytes]
    let start = 0
    for (const mark of format.cacheMarks?.(request, traits) ?? []) {
      const end = transcript.endOf(mark.message) - mark.fromEnd
      parts.push(transcript.bytes(start, end), mark.bytes)
      start = end
    }
    parts.push(transcript.bytes(start, transcript.size), closing)
    return { parts, digest: chain(`${tools.digest}${system.digest}${transcript.digest}${traits.cacheTtl}`, settings) }
  })
