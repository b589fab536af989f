import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

export const source = "tool-search"

export const Loaded = recordKind("tool-search/loaded", Schema.Struct({ names: Schema.Array(Schema.String) }))

/** `deferred` leaves out MCP tools, which can number thousands and are listed by their servers. */
export const Told = recordKind(
  "tool-search/told",
  Schema.Struct({ told: Schema.String, deferred: Schema.Array(Schema.String) })
)

export interface Known {
  /** The tools that the model has loaded or called. */
  readonly names: ReadonlyArray<string>
  /** What it was last told about the deferred ones. */
  readonly told: string
  readonly deferred: ReadonlyArray<string>
}

const withNames = (value: Known, names: ReadonlyArray<string>): Known =>
  names.every((name) => value.names.includes(name))
    ? value
    : { ...value, names: [...new Set([...value.names, ...names])] }

export const known: Projection<Known> = {
  name: source,
  version: 3,
  initial: { names: [], told: "", deferred: [] },
  reads: ["ModelReplied", "Recorded"],
  reduce: (value, { event }) => {
    if (event.type === "ModelReplied") {
      const calls = event.content.filter((block) => block.type === "tool_call")
      return withNames(
        value,
        calls.map(({ name }) => name)
      )
    }
    const told = Told.match(event)
    if (told) return { ...value, ...told }
    const loaded = Loaded.match(event)
    return loaded ? withNames(value, loaded.names) : value
  }
}
