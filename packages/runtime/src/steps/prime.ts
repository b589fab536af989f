import type { Primed } from "@noeta/protocol/event"
import type { ToolSpec } from "@noeta/protocol/model"
import { wellFormedJson } from "@noeta/protocol/text"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "../eager.ts"
import { eachPlugin } from "../hooks.ts"
import type { Hook } from "../plugin.ts"
import type { ProviderError } from "../provider.ts"
import type { Run } from "../run.ts"
import { storedText } from "../stored-text.ts"
import { type Task, TurnFailure } from "../task.ts"

const sameJson = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b)

/** A tool as it is recorded. Tasks share the object. */
const specOf = weakMemo(
  ({ name, description, inputSchema }: ToolSpec) => wellFormedJson({ name, description, inputSchema }) as ToolSpec
)

/** For each recorded spec, and each list of them, the live one last found to equal it. This keeps each step's check cheap. */
const equals = new WeakMap<object, object>()

const isRecorded = (recorded: ToolSpec | undefined, tool: ToolSpec): boolean => {
  if (recorded === specOf(tool)) return true
  if (!recorded || (equals.get(recorded) !== tool && !sameJson(recorded, specOf(tool)))) return false
  equals.set(recorded, tool)
  return true
}

const changedTools = (recorded: ReadonlyArray<ToolSpec>, offered: ReadonlyArray<ToolSpec>): Primed["tools"] => {
  if (equals.get(recorded) === offered) return undefined
  const byName = new Map(recorded.map((spec) => [spec.name, spec]))
  const isKept = (tool: ToolSpec): boolean => isRecorded(byName.get(tool.name), tool)
  if (offered.length === recorded.length && offered.every(isKept)) return void equals.set(recorded, offered)
  return offered.toSorted((a, b) => (a.name < b.name ? -1 : 1)).map((tool) => (isKept(tool) ? tool.name : specOf(tool)))
}

const modelFailure = ({ message }: ProviderError): TurnFailure => new TurnFailure({ code: "llm_error", message })

const recordModel = Eager.fn(function* ({ services, journal }: Run) {
  const { config, model } = journal.state
  const resolved = yield* Eager.mapError(services.provider.resolve(config.model), modelFailure)
  // A provider need not give the keys in the same order each time.
  const entries = (value: object): unknown =>
    Object.entries(value)
      .filter(([, field]) => field !== undefined)
      .toSorted(([a], [b]) => (a < b ? -1 : 1))
  if (!model || !sameJson(entries(resolved), entries(model))) journal.append({ type: "Primed", model: resolved })
})

/** Records whatever precedes the messages and has changed, so that a request never depends on anything but the log. */
export const prime: (run: Run, task: Task) => Hook = Eager.fn(function* (run: Run, task: Task) {
  const wanted = `${task.state.turns} ${task.state.config.model}`
  if (run.resolvedFor !== wanted) yield* recordModel(run)
  run.resolvedFor = wanted
  const sections =
    !task.state.system || task.state.systemStale
      ? yield* eachPlugin(task, "system", (system) => system(task))
      : undefined
  const system = sections?.flatMap((section) => (section?.trim() ? [storedText(task.plugins, section)] : []))
  const tools = changedTools(task.state.tools, yield* run.services.tools.offered(task))
  if (system || tools) run.journal.append({ type: "Primed", system, tools })
})
