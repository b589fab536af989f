import { mkdtempSync, rmSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { join } from "node:path"
import type { JsonObject } from "@noeta/protocol/model"
import type { Restrictions } from "@noeta/protocol/task-config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Host } from "./host.ts"
import { makeSettings } from "./projects.ts"
import { type Environment, guardSecrets } from "./secrets.ts"
import { parseLayer } from "./settings-layer.ts"
import { type Project, Settings } from "./settings.ts"

export interface EmbeddedOptions {
  /** By default `home`, or else a temporary directory that is removed with the Layer. */
  readonly dataDirectory?: string | undefined
  /** A Noeta home to read settings, trust, skills and plugins from. By default there is none. */
  readonly home?: string | undefined
  readonly userHome?: string | undefined
  /** By default this process's environment. Noeta's own secrets are taken out of either. */
  readonly commandEnv?: Environment | undefined
  /** What `Host.variable` reads. By default nothing is set. */
  readonly variables?: Environment | undefined
  /** Values to keep from commands and from the store, such as a provider's key. */
  readonly secrets?: ReadonlyArray<string> | undefined
  readonly restrictions?: Restrictions | undefined
  readonly allowBypass?: boolean | undefined
  /** One settings layer, with the precedence of `--settings`. */
  readonly settings?: JsonObject | undefined
  readonly sources?: Project["sources"] | undefined
  readonly managedDirectory?: string | undefined
  /** What `[plugins.<name>]` would hold, by name. */
  readonly pluginOptions?: Readonly<Record<string, JsonObject>> | undefined
  readonly prompts?: Readonly<Record<string, string>> | undefined
  /** Whether working directories are trusted. By default only those that `home` lists are. */
  readonly trusted?: boolean | undefined
}

const scratchDirectory = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "noeta-"))),
  (directory) => Effect.sync(() => rmSync(directory, { recursive: true, force: true }))
)

/** `Host` and `Settings` from plain values. Nothing of the user's is read unless `home` names it. */
export const embeddedConfig = (options: EmbeddedOptions = {}): Layer.Layer<Host | Settings> =>
  Layer.scopedContext(
    Effect.gen(function* () {
      const { home, userHome = homedir(), settings, variables } = options
      const env = { ...(options.commandEnv ?? process.env), ...(settings?.env as Environment | undefined) }
      const host = Host.of({
        ...guardSecrets({ ...env, ...variables }, { values: options.secrets }),
        home,
        userHome,
        dataDirectory: options.dataDirectory ?? home ?? (yield* scratchDirectory),
        commandEnv: guardSecrets(env, { values: options.secrets }).commandEnv,
        variable: (name) => variables?.[name],
        restrictions: options.restrictions ?? {},
        allowBypass: options.allowBypass ?? false
      })
      const api = makeSettings({
        home,
        userHome,
        managedDirectory: options.managedDirectory,
        sources: options.sources ?? (home ? ["user", "project", "local"] : ["project", "local"]),
        flag:
          settings && Object.keys(settings).length > 0
            ? parseLayer("flag", "settings", JSON.stringify(settings))
            : Effect.succeed(undefined),
        trusted: options.trusted,
        prompts: () => options.prompts,
        pluginTables: () => options.pluginOptions ?? {},
        locateOption: (name) => `pluginOptions.${name}`
      })
      return Context.make(Host, host).pipe(Context.add(Settings, api))
    })
  )
