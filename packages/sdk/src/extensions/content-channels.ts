import { Noted } from "@noeta/protocol/core-records"
import { textOf } from "@noeta/protocol/message"
import { reminder } from "@noeta/protocol/text"
import { type Hook, pluginLayer, type Plugins } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { type Awaitable, calling, describeError, type StepContext, stepContext } from "./context.ts"

/** A source of context for the model. What it renders is recorded before use, so past requests can be rebuilt. */
export interface ContentKindSpec {
  readonly kind: string
  /**
   * A `note`, the default, is rendered before each model call, and sent when it has changed or was compacted away.
   * A `system` section is rendered once for each task.
   */
  readonly placement?: "note" | "system" | undefined
  /** One that throws fails the turn. */
  readonly render: (context: StepContext) => Awaitable<string | undefined>
}

const lastNote = (source: string): Projection<string | null> => ({
  name: source,
  version: 1,
  initial: null,
  reads: ["Compacted", "Recorded"],
  reduce: (last, { event }) => {
    if (event.type === "Compacted") return null
    const note = Noted.match(event)
    return note?.source === source ? textOf(note.content) : last
  }
})

export const mountChannel = ({ kind, placement, render }: ContentKindSpec): Layer.Layer<never, never, Plugins> => {
  const name = `channel:${kind}`
  const rendered = ({ state }: Task): Hook<string | undefined> =>
    Effect.mapError(
      calling(() => render(stepContext(state))),
      (error) => new TurnFailure({ code: "content_channel", message: `${name}: ${describeError(error)}` })
    )
  if (placement === "system") return pluginLayer({ name, order: 110, system: rendered })

  const sent = lastNote(name)
  return pluginLayer({
    name,
    // After compaction, which takes the last note away.
    order: 110,
    projections: [sent],
    beforeModel: (task) =>
      Effect.flatMap(rendered(task), (text) =>
        text?.trim() && reminder(text) !== task.read(sent) ? task.note(name, text) : Effect.void
      )
  })
}
