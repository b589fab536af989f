import { Host, type HostApi } from "@noeta/config/host"
import { type ConfigError, Settings, type SettingsApi } from "@noeta/config/settings"
import {
  checkPermission,
  describePermissions,
  listPermissions,
  type PermissionList
} from "@noeta/protocol/capabilities/permissions"
import { InvalidRequest } from "@noeta/protocol/errors"
import { type PermissionMode, permitsTool } from "@noeta/protocol/task-config"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "@noeta/runtime/eager"
import type { ToolAction, Verdict } from "@noeta/runtime/guards"
import { type Plugin, pluginLayer, Plugins, type PluginsApi, pluginsAt, serveQuery } from "@noeta/runtime/plugin"
import type { TaskState } from "@noeta/runtime/state"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import { isReadOnly, type Tool } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { warningsAbout } from "../instructions/task-view.ts"
import { planFile } from "../plan/plan-file.ts"
import { always, remember } from "./always.ts"
import { callPolicyOf } from "./call-rules.ts"
import { type Call, decide, type Decision, hasPathsOrCommand } from "./decide.ts"
import { checkRules } from "./sources.ts"
import { type Config, hostRefusesBypass, makeTermsOf, type Terms } from "./terms.ts"

/** It is asked for once, and once it is loaded it is a ready value. */
const lazily = <Module>(load: () => Promise<Module>): (() => Effect.Effect<Module>) => {
  let loading: Promise<Module> | undefined
  let loaded: Effect.Effect<Module> | undefined
  return () =>
    loaded ??
    Effect.flatMap(
      Effect.promise(() => (loading ??= load())),
      (module) => (loaded = Effect.succeed(module))
    )
}

const engine = lazily(() => import("./engine.ts"))
const spelling = lazily(() => import("./misspellings.ts"))

/** Loads ahead what a task would load on its way. */
export const preloadPermissions: Effect.Effect<unknown> = Effect.suspend(() => Effect.zipRight(engine(), spelling()))

const invalid = ({ message }: ConfigError): InvalidRequest => new InvalidRequest({ message })
const failure = ({ message }: ConfigError): TurnFailure => new TurnFailure({ code: "bad_settings", message })

const listOf = (terms: Terms, config: Config): PermissionList => ({
  mode: modeOf(terms, config),
  bypassAvailable: terms.bypassRefusal === undefined,
  directories: terms.directories,
  rules: terms.rules.map(({ effect, text, source }) => ({ effect, text, source: source() })),
  problems: terms.problems
})

const warnings = warningsAbout("Permissions")

const warnAbout = Eager.fn(function* (task: Task, { problems, foreignNames }: Terms) {
  yield* warnings.warn(task, problems)
  const doubtful = foreignNames.filter(({ tool }) => !task.state.tools.some(({ name }) => name === tool))
  if (doubtful.length === 0) return
  const { misspellings } = yield* spelling()
  yield* warnings.warn(task, yield* misspellings(task, doubtful))
})

const permitted = weakMemo(({ restrictions }: Terms) =>
  weakMemo((all: ReadonlyArray<Tool>) => {
    const kept = all.filter(({ name }) => permitsTool(restrictions, name))
    return kept.length === all.length ? all : kept
  })
)

const modeOf = (terms: Terms, config: Config): PermissionMode => config.permissionMode ?? terms.defaultMode

/** A call without a path or a command needs no engine. */
const judgeByName = (terms: Terms, config: Config, call: Call): Decision =>
  decide({ policy: callPolicyOf(terms), mode: modeOf(terms, config) }, call, () => [])

const decisionsAbout = weakMemo((_: Terms) => weakMemo((_tool: Tool) => new Map<string, Decision>()))

/** Calls that do not say what they touch differ only in whether they read, so each kind is judged once in a mode. */
const judgeOpaque = (terms: Terms, config: Config, tool: Tool, call: Call): Decision => {
  const decisions = decisionsAbout(terms)(tool)
  const kind = call.readOnly ? `${modeOf(terms, config)}, reading` : modeOf(terms, config)
  if (!decisions.has(kind)) decisions.set(kind, judgeByName(terms, config, call))
  return decisions.get(kind)!
}

/** Workflows and skills start sub-agents too, and a rule about `Agent` holds for those. They cannot wait to ask. */
const judgeSpawn = (terms: Terms, config: Config, agent: string): Verdict | undefined => {
  const call = { tool: "Agent", access: { subject: agent, harmless: true }, readOnly: true }
  const decision = judgeByName(terms, config, call)
  if (decision.type === "allow" || !decision.rule) return undefined
  const remedy = decision.type === "ask" ? ". Start it with the Agent tool, which can ask" : ""
  return { type: "deny", reason: decision.reason + remedy }
}

const verdictOf = (decision: Decision): Verdict => {
  if (!decision.rule) return decision
  const { rule: _, ...verdict } = decision
  return verdict
}

const make = (host: HostApi, settings: SettingsApi, registry: PluginsApi): Plugin => {
  const termsOf = makeTermsOf(host, settings)

  const judgeCall = (terms: Terms, { config, rootId }: TaskState, action: ToolAction): Effect.Effect<Decision> => {
    const { tool, access, input } = action
    const call = { tool: tool.name, access, readOnly: !access?.shell && isReadOnly(tool, input) }
    if (!access) return Effect.succeed(judgeOpaque(terms, config, tool, call))
    if (!hasPathsOrCommand(access)) return Effect.succeed(judgeByName(terms, config, call))
    return Eager.flatMap(engine(), ({ examine, judge }) =>
      Eager.map(examine(terms, call), (examined) =>
        judge(terms, modeOf(terms, config), planFile(host, rootId), examined)
      )
    )
  }

  return {
    name: "permissions",
    // After the hooks, which may rewrite a call, and before the agent's definition, which may tighten the mode.
    order: 40,
    projections: [always, warnings.projection],

    checkConfig: (patch) => {
      if (patch.permissionMode === "bypassPermissions" && !host.allowBypass)
        return Effect.fail(new InvalidRequest({ message: hostRefusesBypass, forbidden: true }))
      if (!patch.restrictions && !patch.allow) return Effect.void
      return Effect.asVoid(Either.mapLeft(checkRules(patch), invalid))
    },

    onCreate: Eager.fn(function* (draft) {
      const { restrictions, defaultMode, bypassRefusal } = yield* Eager.mapError(termsOf(draft.config), invalid)
      const permissionMode = draft.config.permissionMode ?? defaultMode
      if (permissionMode === "bypassPermissions" && bypassRefusal)
        return yield* new InvalidRequest({ message: bypassRefusal, forbidden: true })
      const limited = Object.keys(restrictions).length > 0
      return { ...draft, config: { ...draft.config, permissionMode, ...(limited && { restrictions }) } }
    }),

    reconcile: (task) => {
      const { due } = task.read(always)
      return due.length === 0 ? Effect.void : remember(task, settings, due)
    },

    commands: () =>
      Effect.succeed([
        {
          name: "permissions",
          description: "Show the permission mode and rules",
          local: true,
          run: ({ state: { config } }) =>
            Effect.mapBoth(termsOf(config), {
              onFailure: failure,
              onSuccess: (terms) => ({ output: describePermissions(listOf(terms, config)) })
            })
        }
      ]),

    // The task's own restrictions are applied already. This host's, and today's settings, may be stricter.
    offer: (task, all) =>
      Eager.map(Eager.mapError(termsOf(task.state.config), failure), (terms) => permitted(terms)(all)),

    beforeModel: (task) => {
      const { parent, turn, config } = task.state
      if (parent || turn?.steps || turn?.attempts) return Effect.void
      return Eager.flatMap(Eager.mapError(termsOf(config), failure), (terms) => warnAbout(task, terms))
    },

    guard: (task, action) => {
      const { state } = task
      if (action.type === "spawn" && action.by !== "Agent")
        return Eager.map(termsOf(state.config), (terms) => judgeSpawn(terms, state.config, action.agent))
      if (action.type !== "tool") return Effect.succeed(undefined)
      return Eager.flatMap(termsOf(state.config), (terms) => Eager.map(judgeCall(terms, state, action), verdictOf))
    },

    conceals: (task) =>
      Effect.zipWith(termsOf(task.state.config), engine(), (terms, { conceals }) => conceals(terms)).pipe(
        Effect.orElseSucceed(() => () => true)
      ),

    queries: [
      serveQuery(listPermissions, ({ config }) =>
        Effect.mapBoth(termsOf(config), { onFailure: invalid, onSuccess: (terms) => listOf(terms, config) })
      ),
      serveQuery(
        checkPermission,
        Effect.fnUntraced(function* ({ config, call }) {
          const terms = yield* Effect.mapError(termsOf(config), invalid)
          const { check } = yield* Effect.promise(() => import("./check.ts"))
          return yield* check(yield* pluginsAt(registry, config.cwd), terms, config, call)
        })
      )
    ]
  }
}

export const permissionsPlugin = pluginLayer(
  Effect.map(Effect.all([Host, Settings, Plugins]), (services) => make(...services))
)
