import type { Project, SettingsApi } from "@noeta/config/settings"
import { Noticed } from "@noeta/protocol/core-records"
import * as Eager from "@noeta/runtime/eager"
import type { Hook } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"

export const projectOf = (settings: SettingsApi, task: Task, cwd = task.state.config.cwd): Hook<Project> =>
  Eager.mapError(settings.projectNow(cwd), ({ message }) => new TurnFailure({ code: "config_error", message }))

/** Whether a rule keeps the task from reading a path. Unlike `task.judge`, it runs no hook. */
export const concealedFrom = (task: Task): Effect.Effect<(path: string) => boolean> =>
  Effect.map(
    Effect.forEach(task.plugins, (plugin) => plugin.conceals?.(task) ?? Effect.succeed(undefined)),
    (tests) => (path) => tests.some((test) => test?.(path))
  )

export interface Warnings {
  readonly projection: Projection<ReadonlyArray<string>>
  readonly warn: (task: Task, problems: ReadonlyArray<string>) => Effect.Effect<void>
}

const maxWarnings = 50

/** Tells the person of each problem once in a task's life. Sub-agents would only repeat them. */
export const warningsAbout = (subject: string): Warnings => {
  const prefix = `${subject}: `
  const projection: Projection<ReadonlyArray<string>> = {
    name: `warnings/${subject}`,
    version: 1,
    initial: [],
    reads: ["Recorded"],
    reduce: (said, { event }) => {
      const text = Noticed.match(event)?.text
      return text?.startsWith(prefix) ? [...said, text] : said
    }
  }
  return {
    projection,
    warn: (task, problems) => {
      if (problems.length === 0 || task.state.parent) return Effect.void
      const all = [...new Set(problems)]
      const more = all.length > maxWarnings ? [`and ${all.length - maxWarnings} more problems`] : []
      const texts = [...all.slice(0, maxWarnings), ...more].map((problem) => prefix + problem)
      const fresh = texts.filter((text) => !task.read(projection).includes(text))
      return Effect.forEach(fresh, (text) => task.notify("warning", text), { discard: true })
    }
  }
}
