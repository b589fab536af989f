import type { HostApi } from "@noeta/config/host"
import { ConfigError, type Project, type SettingsApi } from "@noeta/config/settings"
import { type ConfigPatch, type PermissionMode, type Restrictions, tighten } from "@noeta/protocol/task-config"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Eager from "@noeta/runtime/eager"
import { expandHome } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import { resolve } from "node:path"
import { isFamiliar } from "./rule.ts"
import { ofProject, rulesOfHostAndTask, type SourcedRule } from "./sources.ts"

export type Config = ConfigPatch & { readonly cwd: string }

/** A tool's name that is not one of Noeta's own, and where it was written. */
export interface ForeignName {
  readonly tool: string
  readonly source: () => string
  /** Settings outlive any one set of plugins, so a bare name in them may be that of a plugin which is not here. */
  readonly mayBeAbsent: boolean
}

/** All that the host, the settings and a task's config say about permissions, apart from the task's own mode. */
export interface Terms {
  readonly host: HostApi
  readonly project: Project
  readonly cwd: string
  readonly rules: ReadonlyArray<SourcedRule>
  readonly problems: ReadonlyArray<string>
  readonly foreignNames: ReadonlyArray<ForeignName>
  /** The working directories, starting with `cwd`. */
  readonly directories: ReadonlyArray<string>
  /** The host's and the task's, with the settings' deny and ask rules, and the tools that bare deny rules remove. */
  readonly restrictions: Restrictions
  readonly defaultMode: PermissionMode
  /** Why `bypassPermissions` may not be used, if it may not. */
  readonly bypassRefusal: string | undefined
  readonly trustsSandbox: boolean
  readonly autoDuringPlan?: boolean | undefined
}

/** Whether the classifier answers, in a person's place, the asks that are not firm. */
export const classifies = (terms: Terms, mode: PermissionMode | undefined): boolean =>
  mode === "auto" || (mode === "plan" && terms.autoDuringPlan === true)

export const hostRefusesBypass = "bypassPermissions is not allowed on this host"

const nonEmpty = (rules: ReadonlyArray<string>): ReadonlyArray<string> | undefined =>
  rules.length > 0 ? [...new Set(rules)] : undefined

const gather = Effect.fnUntraced(function* (host: HostApi, project: Project, config: Config) {
  const settings = yield* ofProject(project)
  const own = yield* rulesOfHostAndTask(host, config)
  // A task holds a copy of the settings' rules. The first of each is the one that can name its file.
  const seen = new Set<string>()
  const rules = [...settings.rules, ...own.rules].filter(({ effect, text }) => seen.size < seen.add(effect + text).size)
  const denied = rules.filter((rule) => rule.effect === "deny")
  const restrictions = tighten(tighten(host.restrictions, config.restrictions), {
    deny: nonEmpty(denied.map((rule) => rule.text)),
    ask: nonEmpty(rules.flatMap((rule) => (rule.effect === "ask" ? [rule.text] : []))),
    removedTools: nonEmpty(denied.flatMap((rule) => (rule.on === "tool" ? [rule.tool] : [])))
  })
  const from = (base: string, paths: ReadonlyArray<string> = []): Array<string> =>
    paths.map((path) => resolve(base, expandHome(path, host.userHome)))
  const { bypassDisabledBy } = settings
  return {
    host,
    project,
    cwd: config.cwd,
    rules,
    problems: [...settings.problems, ...own.problems],
    foreignNames: [
      ...rules
        .filter(({ tool }) => !isFamiliar(tool))
        .map((rule) => ({ ...rule, mayBeAbsent: rule.on === "tool" && settings.rules.includes(rule) })),
      ...(restrictions.tools ?? [])
        .filter((tool) => !isFamiliar(tool))
        // The SDK lists the tools that only the task's sub-agents have, too.
        .map((tool) => ({
          tool,
          source: () => "the task's list of tools",
          mayBeAbsent: restrictions.plugins?.includes("sdk") === true
        }))
    ],
    directories: [
      ...new Set([
        ...from(config.cwd, [".", ...(config.additionalDirectories ?? [])]),
        ...from(project.root, settings.directories)
      ])
    ],
    restrictions,
    defaultMode: settings.defaultMode,
    autoDuringPlan: settings.autoDuringPlan,
    bypassRefusal: host.allowBypass
      ? bypassDisabledBy && `bypassPermissions is disabled by ${bypassDisabledBy}`
      : hostRefusesBypass,
    trustsSandbox:
      settings.trustsSandbox &&
      !restrictions.sandboxes?.some((sandbox) => sandbox["autoAllowBashIfSandboxed"] === false)
  } satisfies Terms
})

export type TermsOf = (config: Config) => Effect.Effect<Terms, ConfigError>

const maxShared = 32

/** Gives the same object for equal configs until the settings change, so whatever is compiled from it is shared. */
export const makeTermsOf = (host: HostApi, settings: SettingsApi): TermsOf => {
  const byConfig = new WeakMap<Config, Terms>()
  const sharedIn = weakMemo((_: Project) => new Map<string, Terms>())

  const find = (project: Project, config: Config): Effect.Effect<Terms, ConfigError> => {
    const shared = sharedIn(project)
    const key = JSON.stringify([config.cwd, config.allow, config.additionalDirectories, config.restrictions])
    const known = shared.get(key)
    return Eager.map(known ? Effect.succeed(known) : gather(host, project, config), (gathered) => {
      // Another task may have gathered the same meanwhile.
      const terms = shared.get(key) ?? gathered
      if (shared.size >= maxShared) shared.clear()
      shared.set(key, terms)
      byConfig.set(config, terms)
      return terms
    })
  }

  return (config) =>
    Eager.flatMap(settings.projectNow(config.cwd), (project) => {
      const known = byConfig.get(config)
      return known?.project === project ? Effect.succeed(known) : find(project, config)
    })
}
