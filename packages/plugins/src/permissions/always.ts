import type { SettingsApi } from "@noeta/config/settings"
import { recordKind } from "@noeta/protocol/record"
import { requestIdOf } from "@noeta/protocol/wait"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

const Remembered = recordKind("permissions/remembered", Schema.Struct({ rules: Schema.Array(Schema.String) }))

interface Always {
  /** The rules that each open approval offers, by request. */
  readonly offered: Readonly<Record<string, ReadonlyArray<string>>>
  /** Rules that a person has granted, and that are not in the config yet. */
  readonly due: ReadonlyArray<string>
}

export const always: Projection<Always> = {
  name: "permissions/always",
  version: 1,
  initial: { offered: {}, due: [] },
  reads: ["InputTaken", "ToolParked", "TurnEnded", "Recorded"],
  reduce(value, { event, seq }) {
    switch (event.type) {
      case "ToolParked":
        return event.wait.on === "approval" && event.wait.rules?.length
          ? { ...value, offered: { ...value.offered, [requestIdOf(event.callId, seq)]: event.wait.rules } }
          : value
      case "InputTaken":
        return event.items.reduce((current, item) => {
          if (item.type !== "answer" || !Object.hasOwn(current.offered, item.requestId)) return current
          const { [item.requestId]: rules = [], ...offered } = current.offered
          const granted = item.answer.decision === "allow" && item.answer.always === true
          return { offered, due: granted ? [...current.due, ...rules] : current.due }
        }, value)
      case "TurnEnded":
        return Object.keys(value.offered).length > 0 ? { ...value, offered: {} } : value
      default:
        return Remembered.match(event) ? { ...value, due: [] } : value
    }
  }
}

const including = (current: unknown, rules: ReadonlyArray<string>): Array<unknown> => [
  ...new Set([...(Array.isArray(current) ? current : []), ...rules])
]

/** The file comes first: after a crash between the two, writing it again changes nothing. */
export const remember = Effect.fnUntraced(function* (task: Task, settings: SettingsApi, rules: ReadonlyArray<string>) {
  const { cwd, allow = [] } = task.state.config
  yield* settings.project(cwd).pipe(
    Effect.flatMap(({ trusted, sources }) =>
      trusted && sources.includes("local")
        ? settings.update({ scope: "local", cwd }, ["permissions", "allow"], (current) => including(current, rules))
        : Effect.void
    ),
    Effect.catchAll(({ message }) => task.notify("warning", `The rule holds for this task only: ${message}`))
  )
  yield* task.configure({ allow: [...new Set([...allow, ...rules])] })
  yield* task.record(Remembered.make({ rules }))
})
