import { Settings } from "@noeta/config/settings"
import { InvalidRequest } from "@noeta/protocol/errors"
import { recordKind } from "@noeta/protocol/record"
import * as Eager from "@noeta/runtime/eager"
import { type Hook, type Plugin, pluginLayer } from "@noeta/runtime/plugin"
import type { Projection, TaskState } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { projectOf } from "../instructions/task-view.ts"
import { describeCheckout } from "./branch.ts"
import { dateAt, formatFor } from "./date.ts"

/** The latest value of each fact that the model was told, by its label. */
type Facts = Readonly<Record<string, string>>

const Told = recordKind("environment/told", Schema.Record({ key: Schema.String, value: Schema.String }))

const told: Projection<Facts> = {
  name: "environment",
  version: 1,
  initial: {},
  reads: ["Compacted", "Recorded"],
  reduce: (facts, { event }) => {
    if (event.type === "Compacted") return {}
    const news = Told.match(event)
    return news ? { ...facts, ...news } : facts
  }
}

const factsOf = ({ config, model }: TaskState, now: number): Facts => ({
  "Working directory": config.cwd,
  "Other working directories": config.additionalDirectories?.join(", ") ?? "",
  Platform: process.platform,
  Model: model?.id ?? config.model,
  Date: dateAt(now, config.timezone)
})

/** The facts that differ from the known ones, if any do. */
const newsIn = (facts: Facts, known: Facts): Facts | undefined => {
  let news: Record<string, string> | undefined
  for (const label in facts) if (facts[label] !== (known[label] ?? "")) (news ??= {})[label] = facts[label]!
  return news
}

export const environmentPlugin = pluginLayer(
  Effect.zipWith(Settings, Effect.clock, (settings, clock): Plugin => {
    const announce = Eager.fn(function* (task: Task, known: Facts, news: Facts) {
      const lines = Object.entries(news).map(([label, value]) => `${label}: ${value || "none"}`)
      if ("Working directory" in news) {
        const { root, mainRoot } = yield* projectOf(settings, task)
        lines.push(`Git repository: ${describeCheckout(root)}`)
        // A sub-agent's prompt often names files by their paths in the main checkout.
        if (root !== mainRoot)
          lines.push(`This is a worktree of ${mainRoot}. Work on the copies in ${root}, not there.`)
      }
      yield* task.note(
        "environment",
        [known.Date ? "Your environment has changed." : "Your environment:", ...lines].join("\n")
      )
      yield* task.record(Told.make(news))
    })

    const tell = (task: Task): Hook => {
      const known = task.read(told)
      const news = newsIn(factsOf(task.state, clock.unsafeCurrentTimeMillis()), known)
      return news ? announce(task, known, news) : Effect.void
    }

    return {
      name: "environment",
      projections: [told],
      checkConfig: ({ timezone }) =>
        timezone === undefined
          ? Effect.void
          : Effect.try({
              try: () => void formatFor(timezone),
              catch: () =>
                new InvalidRequest({ message: `timezone: "${timezone}" is not a time zone, such as Europe/Oslo` })
            }),
      beforeModel: tell,
      afterCompact: tell
    }
  })
)
