import { permitsTool } from "@noeta/protocol/task-config"
import { clip } from "@noeta/protocol/text"
import { weakMemo } from "@noeta/protocol/weak-memo"
import { type Plugins, pluginLayer } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import { type CallContext, defineTool, type Tool, ToolError } from "@noeta/runtime/tool"
import { toolsOf } from "@noeta/runtime/tools"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { type Known, known, Loaded, source, Told } from "./known.ts"
import { listing, search } from "./search.ts"

const everyTool = (task: Task): Effect.Effect<ReadonlyArray<Tool>, ToolError> =>
  Effect.forEach(task.plugins, ({ tools }) => toolsOf(task, tools)).pipe(
    Effect.mapBoth({
      onSuccess: (lists) => lists.flat().filter(({ name }) => permitsTool(task.state.config.restrictions, name)),
      onFailure: ({ message }) => new ToolError({ message })
    })
  )

const Input = Schema.Struct({ query: Schema.String, max_results: Schema.optional(Schema.Number) })

const toolSearch: Tool = defineTool({
  name: "ToolSearch",
  description: 'Loads deferred tools, so that you can call them. The query is "select:Name1,Name2", or keywords.',
  input: Input,
  readOnly: true,
  access: () => ({ harmless: true }),
  run: Effect.fnUntraced(function* ({ query, max_results = 5 }: typeof Input.Type, { task }: CallContext) {
    const tools = yield* everyTool(task)
    const byName = /^\s*select:/i.test(query)
    const found = search(byName ? tools : tools.filter(({ deferred }) => deferred), query, Math.max(1, max_results))
    if (found.length === 0) return { content: "No tool matches. Try other keywords." }
    yield* task.record(Loaded.make({ names: found.map(({ name }) => name) }))
    const lines = found.map(({ name, description }) => `- ${name}: ${clip(description.split("\n", 1)[0] ?? "", 120)}`)
    return { content: `You can now call:\n${lines.join("\n")}` }
  })
})

interface Offer {
  readonly note: string
  readonly deferred: ReadonlyArray<string>
  /** The tools to send, once the model knows these. */
  readonly given: (seen: Known) => ReadonlyArray<Tool>
}

/** A tool that the task's own list names is never held back. */
const offerOf = weakMemo((tools: ReadonlyArray<Tool>) =>
  weakMemo((named: ReadonlyArray<string>): Offer => {
    // Without ToolSearch nothing could load them, so none is held back.
    const deferred = tools.includes(toolSearch)
      ? tools.filter((tool) => tool.deferred && !named.includes(tool.name))
      : []
    const without = (hidden: ReadonlyArray<Tool>): ReadonlyArray<Tool> => {
      const all = new Set(hidden)
      return tools.some((tool) => all.has(tool)) ? tools.filter((tool) => !all.has(tool)) : tools
    }
    const atFirst = without(deferred.length === 0 ? [toolSearch] : deferred)
    const names = deferred.map(({ name }) => name)
    return {
      note: names.length === 0 ? "" : `Deferred tools, to load with ToolSearch when you need them: ${listing(names)}`,
      deferred: names.filter((name) => !name.startsWith("mcp__")),
      given: weakMemo((seen) => {
        const unloaded = deferred.filter(({ name }) => !seen.names.includes(name))
        return unloaded.length === deferred.length ? atFirst : without(unloaded)
      })
    }
  })
)

const noNames: ReadonlyArray<string> = []

/** Keeps the schemas of `deferred` tools out of requests until the model wants them. */
export const toolSearchPlugin: Layer.Layer<never, never, Plugins> = pluginLayer({
  name: source,
  projections: [known],
  tools: [toolSearch],
  offer: (task, tools) => {
    const seen = task.read(known)
    const offer = offerOf(tools)(task.state.config.restrictions?.tools ?? noNames)
    return offer.note && offer.note !== seen.told
      ? Effect.as(
          Effect.zipRight(
            task.note(source, offer.note),
            task.record(Told.make({ told: offer.note, deferred: offer.deferred }))
          ),
          offer.given(seen)
        )
      : Effect.succeed(offer.given(seen))
  },
  afterCompact: (task) => {
    const { told } = task.read(known)
    return told ? task.note(source, told) : Effect.void
  }
})
