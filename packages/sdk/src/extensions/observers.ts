import type { Envelope } from "@noeta/protocol/event"
import { isRest } from "@noeta/protocol/turn"
import type { Delta } from "@noeta/protocol/update"
import { EventLog, type Notice } from "@noeta/runtime/event-log"
import { type Plugin, pluginLayer, type Plugins } from "@noeta/runtime/plugin"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { capturedServices } from "../tools/effect-tool.ts"
import { calling, type StepContext, stepContext } from "./context.ts"

/** Gets each event, in order, once it is durable. One that throws or lags harms no task. */
export type Observer = (envelope: Envelope) => unknown

/** A fragment of a reply: of its text, its thinking or a call's input. */
export type StreamDelta = Extract<Delta, { readonly index: number }>

/** Gets each fragment of each reply, which is never stored. `callId` is the same throughout one attempt at a reply. */
export type DeltaSink = (context: StepContext, callId: string, delta: StreamDelta) => unknown

/** Mounts an observer, on a fiber of its own. Its failures are logged. */
export const observerLayer = <R = never>(
  name: string,
  observe: (envelope: Envelope) => Effect.Effect<unknown, unknown, R>
): Layer.Layer<never, never, Plugins | Exclude<R, Scope.Scope>> =>
  pluginLayer(
    Effect.map(capturedServices<R>(), (services): Plugin => ({
      name,
      observe: (envelope) => Effect.provide(Effect.scoped(observe(envelope)), services)
    }))
  )

export const mountObserver = (observer: Observer): Layer.Layer<never, never, Plugins> =>
  observerLayer(observer.name || "custom", (envelope) => calling(() => observer(envelope)))

/** Calls back at once, and ignores whatever the callback throws or rejects with. */
export const notifyQuietly = (callback: () => unknown): void => void (async () => callback())().catch(() => {})

const onNotice = (listener: (notice: Notice) => void): Layer.Layer<never, never, EventLog> =>
  Layer.scopedDiscard(Effect.flatMap(EventLog, (log) => log.listen(listener)))

export const mountDeltaSink = (sink: DeltaSink): Layer.Layer<never, never, Plugins | EventLog> =>
  Layer.suspend(() => {
    /** The tasks that this process runs, as of their latest model call. */
    const contexts = new Map<string, StepContext>()
    const forward = onNotice((notice) => {
      if (notice.type === "committed" && notice.events?.some(isRest)) contexts.delete(notice.taskId)
      if (notice.type !== "live" || notice.update.type !== "delta") return
      const [context, { delta }] = [contexts.get(notice.taskId), notice.update]
      if (context && "index" in delta) notifyQuietly(() => sink(context, `${notice.taskId}/${notice.afterSeq}`, delta))
    })
    const beforeModel: Plugin["beforeModel"] = ({ id, state }) =>
      Effect.sync(() => void contexts.set(id, stepContext(state)))
    return Layer.merge(forward, pluginLayer({ name: "delta-sink", beforeModel }))
  })

/** Calls `publish` as each commit lands, so a subscriber has seen a turn's events by the time its outcome arrives. */
export const mountSubscribers = (publish: Observer): Layer.Layer<never, never, EventLog> =>
  onNotice((notice) => notice.type === "committed" && notice.events?.forEach((envelope) => publish(envelope)))
