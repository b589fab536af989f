import { Host } from "@noeta/config/host"
import { Settings } from "@noeta/config/settings"
import { MemoryFiles } from "@noeta/protocol/capabilities/instructions"
import { InvalidRequest } from "@noeta/protocol/errors"
import { recordKind } from "@noeta/protocol/record"
import { permitsTool, tighten } from "@noeta/protocol/task-config"
import * as Eager from "@noeta/runtime/eager"
import { type Plugin, pluginLayer, serveQuery } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import { isInside, realPath } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { join } from "node:path"
import { bindingOf } from "../agents/binding.ts"
import { projectOf, warningsAbout } from "../instructions/task-view.ts"
import { digestOf, readTextFile, type Skip } from "../instructions/text-file.ts"
import { agentMemoryDirectory, memoryDirectory } from "./directory.ts"
import { listFiles } from "./files.ts"

const maxIndexLines = 200
const maxIndexBytes = 25_000

const Shown = recordKind("memory/shown", Schema.Struct({ digest: Schema.String }))

/** The digest of the note that the model has. */
const shown: Projection<string> = {
  name: "memory",
  version: 1,
  initial: "",
  reads: ["Compacted", "Recorded"],
  reduce: (digest, { event }) => (event.type === "Compacted" ? "" : (Shown.match(event)?.digest ?? digest))
}

const warnings = warningsAbout("Memory")

const guidance = (directory: string, scope: string): string =>
  `Your memory of ${scope} is the folder ${directory}. When you learn something that later tasks need and the repository does not show, such as a preference or a correction, write it there as a short Markdown file and give it one line in MEMORY.md. Fix or delete what proves wrong. Store no secrets.`

const readIndex = (path: string, skip: Skip): string | undefined => {
  const file = readTextFile(path, maxIndexBytes, skip)
  if (!file?.text.trim()) return undefined
  const lines = file.text.trim().split("\n")
  const cut = file.cut || lines.length > maxIndexLines
  return [
    `# ${path} (your own notes from earlier tasks; they may be out of date)\n`,
    ...lines.slice(0, maxIndexLines),
    ...(cut ? [`[Cut at ${maxIndexLines} lines or ${maxIndexBytes} bytes. Shorten it.]`] : [])
  ].join("\n")
}

export const memoryPlugin = pluginLayer(
  Effect.gen(function* () {
    const host = yield* Host
    const settings = yield* Settings

    const show = Eager.fn(function* (task: Task) {
      const agent = bindingOf(task.state.config)
      if (task.state.parent && !agent?.memory) return
      const project = yield* projectOf(settings, task)
      const directory = agent?.memory ? agentMemoryDirectory(host, project, agent) : memoryDirectory(host, project)
      if (!directory) return
      const path = join(directory, "MEMORY.md")
      // The model writes this folder, and a repository may supply it, so a link must not bring in some other file.
      if (!isInside(agent?.memory === "project" ? directory : realPath(directory), realPath(path)))
        return yield* warnings.warn(task, [`${path} was skipped: it leads outside its folder`])
      const problems: Array<string> = []
      const index = readIndex(path, (_, reason) => problems.push(`${path} was skipped: ${reason}`))
      yield* warnings.warn(task, problems)
      const restrictions = tighten(host.restrictions, task.state.config.restrictions)
      const canWrite = restrictions.writeMode !== "dry_run" && !agent?.readOnly && permitsTool(restrictions, "Write")
      const note = [canWrite && guidance(directory, agent?.memory === "user" ? "all projects" : "this project"), index]
        .filter(Boolean)
        .join("\n\n")
      const digest = digestOf(note)
      if (note === "" || digest === task.read(shown)) return
      yield* task.note("memory", note)
      yield* task.record(Shown.make({ digest }))
    })

    return {
      name: "memory",
      projections: [shown, warnings.projection],
      onPrompt: show,
      afterCompact: show,
      queries: [
        serveQuery(MemoryFiles, ({ cwd }) =>
          settings.project(cwd).pipe(
            Effect.mapError(({ message }) => new InvalidRequest({ message })),
            Effect.flatMap((project) => listFiles(host, project, cwd))
          )
        )
      ]
    } satisfies Plugin
  })
)
