import { atMost } from "@noeta/protocol/at-most"
import type { JsonObject } from "@noeta/protocol/model"
import * as Effect from "effect/Effect"
import { type ProjectSources, readProject } from "./read-project.ts"
import { findRoots } from "./repository.ts"
import type { ConfigError, Project, SettingsApi } from "./settings.ts"
import { attempt } from "./text-file.ts"

const maxCachedDirectories = 4096
const noOptions: JsonObject = {}

export interface SettingsSources extends ProjectSources {
  /** They win over prompt files. This and the next are functions, since config.toml needs the settings' `env` first. */
  readonly prompts: () => Readonly<Record<string, string>> | undefined
  readonly pluginTables: () => Readonly<Record<string, JsonObject>>
  readonly locateOption: SettingsApi["locateOption"]
}

export const makeSettings = (from: SettingsSources): SettingsApi => {
  // Hooks ask many times in a step, so each project is kept as a ready Effect.
  let byDirectory = new Map<string, Effect.Effect<Project>>()

  const read: (cwd: string) => Effect.Effect<Project, ConfigError> = Effect.fnUntraced(function* (cwd) {
    if (byDirectory.size >= maxCachedDirectories) byDirectory = new Map()
    // A reload swaps the map, so a read that began before it cannot put old values in the new one.
    const cache = byDirectory
    const known = cache.get(cwd)
    if (known) return yield* known
    const roots = yield* attempt(cwd, () => findRoots(cwd, from.userHome))
    let project = cache.get(roots.root)
    if (!project) {
      const fresh = yield* readProject(from, roots)
      project = cache.get(roots.root) ?? Effect.succeed({ ...fresh, prompts: { ...fresh.prompts, ...from.prompts() } })
    }
    cache.set(roots.root, project).set(cwd, project)
    return yield* project
  })

  // Tasks that start together would each read the same files.
  const inTurn = atMost(1)

  const projectNow: SettingsApi["project"] = (cwd) => byDirectory.get(cwd) ?? inTurn(read(cwd))
  const project: SettingsApi["project"] = (cwd) => Effect.suspend(() => projectNow(cwd))
  const reload = Effect.sync(() => void (byDirectory = new Map()))

  return {
    project,
    projectNow,
    reload,
    pluginOptions: (name) => from.pluginTables()[name] ?? noOptions,
    locateOption: from.locateOption,
    update: ({ scope, cwd }, path, change) =>
      Effect.flatMap(project(cwd), (target) =>
        attempt(`${scope} settings`, async () => {
          const { writeSettings } = await import("./write-settings.ts")
          await writeSettings({ ...target, scope, home: from.home }, path, change)
        })
      ).pipe(Effect.zipRight(reload), Effect.uninterruptible)
  }
}
