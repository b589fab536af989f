import { Settings } from "@noeta/config/settings"
import * as Eager from "@noeta/runtime/eager"
import { type Plugins, pluginLayer } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { projectOf } from "../instructions/task-view.ts"
import { bindingOf } from "./binding.ts"
import { presets } from "./presets.ts"
import { sameName } from "./sources.ts"

const compose = ({ state: { agent, config } }: Task, overrides: Readonly<Record<string, string>>): string => {
  const override = (name: string): string | undefined =>
    Object.entries(overrides).findLast(([key]) => sameName(key, name))?.[1]
  const base =
    config.systemPrompt ??
    override(`system/${agent}`) ??
    bindingOf(config)?.prompt ??
    presets.find(({ name }) => name === agent)?.prompt
  return [base, override(`system/${agent}.append`), config.appendSystemPrompt]
    .filter((part) => part?.trim())
    .join("\n\n")
}

/** The agent's own prompt, which opens the system prompt. */
export const systemPromptPlugin: Layer.Layer<never, never, Plugins | Settings> = pluginLayer(
  Effect.map(Settings, (settings) => ({
    name: "system-prompt",
    order: -100,
    system: (task: Task) =>
      Eager.map(
        projectOf(settings, task, bindingOf(task.state.config)?.definedIn),
        ({ prompts }) => compose(task, prompts) || undefined
      )
  }))
)
