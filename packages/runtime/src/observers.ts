import type { Envelope } from "@noeta/protocol/event"
import type * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { begin, isReady } from "./eager.ts"
import { EventLog } from "./event-log.ts"
import { pluginsWith } from "./hooks.ts"
import { type Plugin, Plugins } from "./plugin.ts"

export interface ObserversApi {
  /** Called with each commit's events, once they are durable. It returns at once and never throws. */
  readonly notify: (events: ReadonlyArray<Envelope>) => void
}

/** An observer that falls further behind than this loses the newest events. */
const maxBacklog = 10_000
const shutdownGrace = "2 seconds"

const fromPlugins = Effect.gen(function* () {
  const plugins = yield* Plugins
  const fibers = yield* FiberSet.make()
  const run = yield* FiberSet.runtime(fibers)<never>()
  yield* Effect.addFinalizer(() =>
    FiberSet.awaitEmpty(fibers).pipe(Effect.interruptible, Effect.timeoutOption(shutdownGrace))
  )
  const backlogs = new Map<Plugin, Array<Effect.Effect<void, unknown>>>()

  const drain = Effect.fnUntraced(function* (plugin: Plugin, backlog: Array<Effect.Effect<void, unknown>>) {
    yield* Effect.yieldNow()
    const report = (cause: Cause.Cause<unknown>): Effect.Effect<void> =>
      Effect.logWarning(`The ${plugin.name} observer failed`, cause)
    while (backlog.length > 0) for (const work of backlog.splice(0)) yield* Effect.catchAllCause(work, report)
    backlogs.delete(plugin)
  })

  /** An observer gets a fiber only once an event gives it something to do. */
  const offer = (plugin: Plugin, envelope: Envelope): void => {
    const observe = (): Effect.Effect<void, unknown> => plugin.observe!(envelope) ?? Effect.void
    const backlog = backlogs.get(plugin)
    if (backlog) return void (backlog.length < maxBacklog && backlog.push(Effect.suspend(observe)))
    const work = begin(observe)
    if (isReady(work)) return
    const first = [work]
    backlogs.set(plugin, first)
    run(drain(plugin, first))
  }

  return Observers.of({
    notify: (events) => {
      for (const plugin of pluginsWith(plugins.all(), "observe")) {
        for (const envelope of events) offer(plugin, envelope)
      }
    }
  })
})

export class Observers extends Context.Tag("noeta/Observers")<Observers, ObserversApi>() {
  /** The observers that plugins contribute, each on its own fiber. */
  static readonly layer: Layer.Layer<Observers, never, Plugins> = Layer.scoped(Observers, fromPlugins)
}

/** Hands the observers every commit that this process makes. */
export const feedObservers: Layer.Layer<never, never, Observers | EventLog> = Layer.scopedDiscard(
  Effect.flatMap(Effect.all([Observers, EventLog]), ([observers, log]) =>
    log.listen((notice) => notice.type === "committed" && notice.events && observers.notify(notice.events))
  )
)
