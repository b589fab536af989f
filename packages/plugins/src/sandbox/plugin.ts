import { join } from "node:path"
import { perProject } from "@noeta/config/decode"
import { Host } from "@noeta/config/host"
import { type ConfigError, Settings } from "@noeta/config/settings"
import { InvalidRequest } from "@noeta/protocol/errors"
import { patchConfig, tighten } from "@noeta/protocol/task-config"
import * as Eager from "@noeta/runtime/eager"
import type { Action, Verdict } from "@noeta/runtime/guards"
import { type Plugin, pluginLayer, type Plugins } from "@noeta/runtime/plugin"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import { Confinement } from "@noeta/workspace/confinement"
import { makeConfinement } from "@noeta/workspace/sandbox/confinement"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { makeTermsOf } from "../permissions/terms.ts"
import type { Configured } from "./settings.ts"

const unconfigured: Configured = { policy: undefined, ignored: [] }
const readableAtHome = ["skills", "plugins", "plans", "tool-results", "spools"]

/** Runs shell commands in the sandbox when their task asks for it. The shell plugin must be built with it. */
export const confinementLayer: Layer.Layer<Confinement, never, Host | Settings> = Layer.scoped(
  Confinement,
  Effect.flatMap(Effect.all([Host, Settings]), ([host, settings]) =>
    makeConfinement(() => {
      const hidden = [...new Set([host.home ?? host.dataDirectory, host.dataDirectory])]
      const termsOf = makeTermsOf(host, settings)
      return {
        userHome: host.userHome,
        env: host.commandEnv,
        hidden,
        shown: hidden.flatMap((directory) => readableAtHome.map((name) => join(directory, name))),
        protectedIn: async (cwd) => {
          const { placesOf } = await import("../permissions/places.ts")
          return placesOf(await Effect.runPromise(termsOf({ cwd }))).isProtected
        }
      }
    })
  )
)

const plugin = Effect.gen(function* () {
  const host = yield* Host
  const settings = yield* Settings
  const confinement = yield* Effect.serviceOption(Confinement)
  const said = new WeakSet<Configured>()

  const ofProject = perProject((project) =>
    project.layers.some((layer) => "sandbox" in layer.values)
      ? Effect.flatMap(
          Effect.promise(() => import("./settings.ts")),
          ({ configuredSandbox }) => configuredSandbox(project)
        )
      : Effect.succeed(unconfigured)
  )
  const configured = (cwd: string): Effect.Effect<Configured, ConfigError> =>
    Eager.flatMap(settings.projectNow(cwd), ofProject)

  /** A task from another host, or from before the settings changed, gets this host's sandbox on top of its own. */
  const impose = (task: Task): Effect.Effect<void, ConfigError> =>
    Eager.flatMap(configured(task.state.config.cwd), (found) => {
      if (!found.policy) return Effect.void
      const wanted = JSON.stringify(found.policy)
      const recorded = task.state.config.restrictions?.sandboxes?.some((policy) => JSON.stringify(policy) === wanted)
      const notices = said.has(found) ? [] : found.ignored.map((what) => task.notify("warning", `Skipped ${what}`))
      said.add(found)
      const record = recorded ? [] : [task.configure({ restrictions: { sandboxes: [found.policy] } })]
      return Effect.all([...notices, ...record], { discard: true })
    })

  const judge = ({ state: { config } }: Task, action: Action): Verdict | undefined => {
    const shell = action.type === "tool" ? action.access?.shell : undefined
    if (action.type !== "tool" || !shell || shell.sandboxed || config.permissionMode === "bypassPermissions")
      return undefined
    const confined = config.restrictions?.sandboxes?.length || host.restrictions.sandboxes?.length
    const leaves = confined && (action.input as { dangerouslyDisableSandbox?: boolean }).dangerouslyDisableSandbox
    return leaves ? { type: "ask", reason: "The command would run outside the sandbox" } : undefined
  }

  return {
    name: "sandbox",
    onCreate: (draft) =>
      Eager.map(
        Eager.mapError(configured(draft.config.cwd), ({ message }) => new InvalidRequest({ message })),
        ({ policy }) =>
          policy ? { ...draft, config: patchConfig(draft.config, { restrictions: { sandboxes: [policy] } }) } : draft
      ),
    // A call that waited for approval runs before the next model call. The guard denies it if this fails.
    reconcile: (task) => Eager.catchAll(impose(task), () => Effect.void),
    beforeModel: (task) =>
      Eager.mapError(impose(task), ({ message }) => new TurnFailure({ code: "bad_settings", message })),
    guard: (task, action) => Eager.map(configured(task.state.config.cwd), () => judge(task, action)),
    accessOf: Effect.fnUntraced(function* ({ cwd, restrictions, additionalDirectories = [] }, tool, command) {
      if (tool !== "Bash" || Option.isNone(confinement)) return undefined
      const { policy } = yield* configured(cwd)
      const sandboxes = [...(tighten(host.restrictions, restrictions).sandboxes ?? []), ...(policy ? [policy] : [])]
      const request = { command, sandboxes, workspace: cwd, additionalDirectories, optOut: false }
      return { shell: { command, cwd, sandboxed: confinement.value.applies(request) } }
    })
  } satisfies Plugin
})

/** Records the sandbox settings on each task, and asks before a command leaves the sandbox. */
export const sandboxPlugin: Layer.Layer<never, never, Plugins | Host | Settings> = pluginLayer(plugin)
