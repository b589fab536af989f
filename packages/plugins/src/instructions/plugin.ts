import { Host } from "@noeta/config/host"
import { Settings } from "@noeta/config/settings"
import { type InstructionScope, InstructionsShown } from "@noeta/protocol/capabilities/instructions"
import * as Eager from "@noeta/runtime/eager"
import { type Plugin, pluginLayer } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import { expandHome, realPath } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import { bindingOf } from "../agents/binding.ts"
import { directoriesAbove, type InstructionFile, type Instructions, loadInstructions } from "./load.ts"
import { placesIn, type Site } from "./places.ts"
import { shown, touches } from "./state.ts"
import { concealedFrom, projectOf, warningsAbout } from "./task-view.ts"

const warnings = warningsAbout("Instructions")

const origins: Record<InstructionScope, string> = {
  managed: "the organisation's policy",
  user: "the user's, for every project",
  project: "the project's",
  local: "the user's, for this project"
}

const leads = {
  prompt: "Follow these instructions. Where they disagree, the later file wins, except over the organisation's policy.",
  touch: "These instructions also apply to files that you are working on.",
  compact: "These instructions still apply."
} as const

const render = ({ path, scope, text }: InstructionFile, changed: boolean): string =>
  `# ${path} (${origins[scope]}${changed ? "; it has changed, and this replaces the earlier text" : ""})\n\n${text}`

export const instructionsPlugin = pluginLayer(
  Effect.gen(function* () {
    const host = yield* Host
    const settings = yield* Settings
    /** What this turn's last load found, so that most touches need no look at the disk. */
    const lastLoad = new WeakMap<
      Task,
      {
        readonly turns: number
        readonly site: Site
        readonly waiting: Instructions["waiting"]
        readonly searched: Set<string>
      }
    >()

    /** Shows the model whatever applies and differs from what it has. */
    const refresh = Eager.fn(function* (task: Task, reason: keyof typeof leads, triggers: ReadonlyArray<string> = []) {
      const site = { host, project: yield* projectOf(settings, task), cwd: realPath(task.state.config.cwd) }
      const known = task.read(shown)
      const now = yield* loadInstructions(site, [...known.triggers, ...triggers], () => concealedFrom(task))
      lastLoad.set(task, { turns: task.state.turns, site, waiting: now.waiting, searched: new Set(now.searched) })
      yield* warnings.warn(task, now.problems)

      const omits = bindingOf(task.state.config)?.omitInstructions
      const fresh = now.files.filter(
        ({ path, digest, scope }) => known.digests[path] !== digest && (!omits || scope === "managed")
      )
      const withdrawn = Object.keys(known.digests).filter((path) => !now.files.some((file) => file.path === path))
      if (fresh.length + withdrawn.length === 0) return
      const parts = [
        ...(fresh.length > 0 ? [leads[reason]] : []),
        ...fresh.map((file) => render(file, file.path in known.digests)),
        ...withdrawn.map((path) => `The instructions in ${path} no longer apply.`)
      ]
      yield* task.note("instructions", parts.join("\n\n"))
      const files = fresh.map(({ text: _, ...file }) => file)
      yield* task.record(InstructionsShown.make({ reason, files, withdrawn, triggers }))
    })

    const bringsMore = Effect.fnUntraced(function* (task: Task, path: string) {
      const last = lastLoad.get(task)
      if (last?.turns !== task.state.turns) return true
      for (const { matcher } of last.waiting) if ((yield* matcher)(path)) return true
      for (const directory of directoriesAbove(path, last.site)) {
        if (last.searched.has(directory)) continue
        if (placesIn(directory, last.site, () => {}).length > 0) return true
        last.searched.add(directory)
      }
      return false
    })

    const followTouches = Effect.fnUntraced(function* (task: Task) {
      for (const touch of task.read(touches)) {
        const path = realPath(expandHome(touch.path, host.userHome), task.state.config.cwd)
        if (yield* bringsMore(task, path)) yield* refresh(task, "touch", [path])
      }
    })

    return {
      name: "instructions",
      projections: [shown, touches, warnings.projection],
      onPrompt: (task) => refresh(task, "prompt"),
      beforeModel: (task) => (task.read(touches).length === 0 ? Effect.void : followTouches(task)),
      afterCompact: (task) => refresh(task, "compact")
    } satisfies Plugin
  })
)
