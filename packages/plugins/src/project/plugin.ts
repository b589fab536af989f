import { Host } from "@noeta/config/host"
import { overridden } from "@noeta/config/prompts"
import { type Project, Settings } from "@noeta/config/settings"
import { InvalidRequest } from "@noeta/protocol/errors"
import { patchConfig } from "@noeta/protocol/task-config"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "@noeta/runtime/eager"
import type { Action, Verdict } from "@noeta/runtime/guards"
import { type Hook, type Plugin, pluginLayer, Plugins } from "@noeta/runtime/plugin"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import type { Tool } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { overwritesSecret, redactResult } from "./redaction.ts"
import { showSettings } from "./show-settings.ts"

type Tools = ReadonlyArray<Tool>

/** Gives the same copies at every step, so that the tool list is seen to be unchanged. */
const rewording = weakMemo((prompts: Project["prompts"]): ((tools: Tools) => Tools) => {
  if (!Object.keys(prompts).some((name) => name.startsWith("tool/"))) return (tools) => tools
  const described = weakMemo((tool: Tool) => {
    const description = overridden(prompts, `tool/${tool.name}`, tool.description)
    return description === tool.description ? tool : { ...tool, description }
  })
  return weakMemo((tools) => tools.map(described))
})

const plugin = Effect.gen(function* () {
  const { restrictions, redact } = yield* Host
  const settings = yield* Settings
  const said = new Set<string>()

  const projectOf = (task: Task): Hook<Project> =>
    Eager.mapError(
      settings.projectNow(task.state.config.cwd),
      ({ message }) => new TurnFailure({ code: "bad_settings", message })
    )

  const sayWhatWasSkipped = (task: Task, { root, skipped }: Project): Effect.Effect<void> =>
    Effect.forEach(
      skipped.filter((what) => !said.has(root + what) && said.add(root + what)),
      (what) => task.notify("warning", `Skipped ${what}`),
      { discard: true }
    )

  const judge = (task: Task, action: Action): Verdict | undefined => {
    if (action.type !== "tool") return undefined
    return overwritesSecret(redact, task.state.config.cwd, action)
      ? { type: "deny", reason: "The file holds a credential that was hidden from you. Edit around that line." }
      : undefined
  }

  return {
    name: "project",
    // Secrets must be gone from a result before any other plugin saves it or hands it on.
    order: -100,
    redact,
    onCreate: (draft) =>
      Eager.map(
        Eager.mapError(settings.projectNow(draft.config.cwd), ({ message }) => new InvalidRequest({ message })),
        () =>
          Object.keys(restrictions).length > 0
            ? { ...draft, config: patchConfig(draft.config, { restrictions }) }
            : draft
      ),
    onPrompt: (task) => projectOf(task),
    // Not said with the prompt: what is recorded then is dropped if another plugin refuses it.
    beforeModel: (task) =>
      Eager.flatMap(projectOf(task), (project) =>
        task.state.parent || project.skipped.length === 0 ? Effect.void : sayWhatWasSkipped(task, project)
      ),
    offer: (task, tools) => Eager.map(projectOf(task), ({ prompts }) => rewording(prompts)(tools)),
    guard: (task, action) => Eager.map(projectOf(task), () => judge(task, action)),
    afterTool: (_task, _call, result) => Effect.succeed(redactResult(redact, result)),
    queries: [showSettings(redact, settings, yield* Plugins)]
  } satisfies Plugin
})

/** Binds tasks to their host and project: its restrictions, its readable settings, its prompts and its secrets. */
export const projectPlugin: Layer.Layer<never, never, Plugins | Host | Settings> = pluginLayer(plugin)
