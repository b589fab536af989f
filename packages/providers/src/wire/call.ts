import { weakMemo } from "@noeta/protocol/weak-memo"
import type { ModelReply, ModelRequest, ProviderError, ReplyDelta } from "@noeta/runtime/provider"
import * as Effect from "effect/Effect"
import type { HttpTransport } from "../http.ts"
import type { Route } from "../route.ts"
import { costOf, traitsOf } from "../traits.ts"
import { endpointOf, headersOf, isVendorUrl, keySource, lacksKey } from "./connection.ts"
import { brokenReply, fatal, toProviderError } from "./errors.ts"
import type { ReplyReader, WireFormat } from "./format.ts"
import { toolNamesOf } from "./names.ts"
import type { Post } from "./sdk.ts"

export type Caller = (
  format: WireFormat,
  request: ModelRequest,
  body: ReadonlyArray<Uint8Array>,
  onDelta: (delta: ReplyDelta) => void
) => Effect.Effect<ModelReply, ProviderError>

/** A local model may read a long prompt for many minutes before its first token. */
const idleMillisOf = (route: Route): number => route.idleTimeoutMillis ?? (isVendorUrl(route) ? 5 : 15) * 60_000

/** A whole reply waits this long for its usage, and for the end of its stream, which lets the socket be used again. */
const lingerMillis = 2000

/** Makes single attempts on one route. The vendor's SDK is loaded by the first. */
export const makeCaller = (route: Route, transport: HttpTransport): Caller => {
  let connected: Promise<Post> | undefined
  const connect = async (): Promise<Post> => {
    const sdk = route.family === "anthropic" ? import("../anthropic/client.ts") : import("../openai/client.ts")
    return (await sdk).connect(transport)
  }
  const targetOf = weakMemo((format: WireFormat) => {
    if (lacksKey(route)) throw fatal("auth", `no API key for ${route.family}: set ${keySource(route)}`)
    return { url: endpointOf(route, format.path).href, headers: headersOf(route), idleMillis: idleMillisOf(route) }
  })

  const read = async (
    format: WireFormat,
    body: ReadonlyArray<Uint8Array>,
    reader: ReplyReader,
    controller: AbortController
  ): Promise<void> => {
    const { url, headers, idleMillis } = targetOf(format)
    const { signal } = controller
    const abort = (): void => controller.abort()
    const idle = setTimeout(abort, Math.min(idleMillis, 2 ** 31 - 1))
    let linger: NodeJS.Timeout | undefined
    try {
      const post = await (connected ??= connect())
      const { data: events, response } = await post(url, { body, headers, signal })
      for await (const event of events) {
        if (reader.accept(event as never)) idle.refresh()
        if (reader.isWhole()) linger ??= setTimeout(abort, lingerMillis)
      }
      if (reader.isWhole()) return
      const [type] = /text\/html|application\/json/.exec(response.headers.get("content-type") ?? "") ?? []
      throw type
        ? fatal("bad_request", `${new URL(url).host} sent ${type} and not a stream of events; check the base URL`)
        : brokenReply(route, "ended its reply before it was complete")
    } catch (thrown) {
      if (reader.isWhole()) return
      throw signal.aborted ? brokenReply(route, `sent nothing new for ${idleMillis / 1000} s`) : thrown
    } finally {
      clearTimeout(idle)
      clearTimeout(linger)
    }
  }

  return (format, { model, tools }, body, onDelta) =>
    Effect.async((resume) => {
      const controller = new AbortController()
      const reader = format.reader({ onDelta, toolName: (name) => toolNamesOf(tools).get(name) ?? name })
      read(format, body, reader, controller)
        .then(reader.reply)
        .then(
          (reply) => resume(Effect.succeed({ ...reply, costUsd: costOf(traitsOf(model), reply.usage) })),
          (thrown) => resume(Effect.fail(toProviderError(route, thrown)))
        )
      return Effect.sync(() => controller.abort())
    })
}
