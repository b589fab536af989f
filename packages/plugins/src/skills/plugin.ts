import { Host } from "@noeta/config/host"
import { type Project, Settings } from "@noeta/config/settings"
import { InvalidRequest } from "@noeta/protocol/errors"
import { permitsTool } from "@noeta/protocol/task-config"
import * as Eager from "@noeta/runtime/eager"
import type { Action, Verdict } from "@noeta/runtime/guards"
import { type Hook, type Plugin, pluginLayer } from "@noeta/runtime/plugin"
import { Provider } from "@noeta/runtime/provider"
import type { Task } from "@noeta/runtime/task"
import type { Tool } from "@noeta/runtime/tool"
import { isInside, realPath } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import { touches } from "../instructions/state.ts"
import { projectOf, warningsAbout } from "../instructions/task-view.ts"
import { toolOf } from "../mentions/host-call.ts"
import { announceCommands, commandOf, expansions, isNames, preload } from "./invoke.ts"
import { switchBack, switched } from "./model.ts"
import { restoreActive, showMenu } from "./notes.ts"
import { revealByPaths } from "./paths.ts"
import type { Catalog } from "./scan.ts"
import { scriptTool } from "./script-tool.ts"
import { findSkill, skillAccess, skillTool } from "./skill-tool.ts"
import { SkillSources } from "./sources.ts"
import { skillState, takeRulesBack } from "./state.ts"

const warnings = warningsAbout("Skills")
const none: ReadonlyArray<Tool> = []

/** A loaded skill's files may be read without asking, wherever its folder is. */
const approveReads = (task: Task, action: Action, catalog: Catalog): Verdict | undefined => {
  if (action.type !== "tool" || !["Read", "Glob", "Grep"].includes(action.tool.name)) return undefined
  const folders = task.read(skillState).active.flatMap(({ name }) => findSkill(catalog, name)?.directory ?? [])
  const bundled = (path: string): boolean =>
    folders.some((folder) => isInside(realPath(folder), realPath(path, task.state.config.cwd)))
  const reads = action.access?.reads ?? []
  return reads.length > 0 && reads.every(bundled)
    ? { type: "allow", approve: true, reason: "part of a loaded skill" }
    : undefined
}

export const skillsPlugin = pluginLayer(
  Effect.gen(function* () {
    const { userHome } = yield* Host
    const settings = yield* Settings
    const provider = yield* Provider
    const sources = yield* SkillSources
    const offered = new WeakMap<Catalog, { readonly bash: Tool | undefined; readonly tools: ReadonlyArray<Tool> }>()
    /** The catalog whose menu each running task was last given. */
    const listed = new WeakMap<Task, Catalog>()

    const withCatalog = <A>(task: Task, use: (task: Task, project: Project, catalog: Catalog) => Hook<A>): Hook<A> =>
      Eager.flatMap(projectOf(settings, task), (project) =>
        Eager.flatMap(sources.catalog(project, task.state.config.cwd), (catalog) => use(task, project, catalog))
      )

    const rescan = (task: Task): Hook<Catalog> =>
      Effect.flatMap(projectOf(settings, task), (project) => sources.rescan(project, task.state.config.cwd))

    const toolsOf = (task: Task, project: Project, catalog: Catalog): Hook<ReadonlyArray<Tool>> =>
      catalog.skills.size === 0
        ? Effect.succeed(none)
        : Eager.map(toolOf(task, "shell", "Bash"), (bash) => {
            const known = offered.get(catalog)
            if (known && known.bash === bash) return known.tools
            const skills = [...catalog.skills.values()]
            const tools = [
              ...(skills.some((skill) => skill.modelInvocable) ? [skillTool(catalog, project.root, provider)] : []),
              ...(bash && skills.some((skill) => skill.directory) ? [scriptTool(catalog, bash)] : [])
            ]
            offered.set(catalog, { bash, tools })
            return tools
          })

    const listOnce = (task: Task, project: Project, catalog: Catalog): Hook => {
      if (listed.get(task) === catalog || !permitsTool(task.state.config.restrictions, "Skill")) return Effect.void
      if (catalog.skills.size === 0 && task.read(skillState).menu === "") return Effect.void
      return Effect.tap(showMenu(task, project, catalog), () => void listed.set(task, catalog))
    }

    const listAfterTouches = (task: Task, project: Project, catalog: Catalog): Hook =>
      Effect.flatMap(revealByPaths(task, project, catalog, userHome), (grew) => {
        if (grew) listed.delete(task)
        return listOnce(task, project, catalog)
      })

    return {
      name: "skills",
      // The built-in commands of other plugins keep their names.
      order: 10,
      projections: [skillState, expansions, switched, touches, warnings.projection],
      checkConfig: ({ extensions }) =>
        extensions?.["skills"] == null || isNames(extensions["skills"])
          ? Effect.void
          : new InvalidRequest({ message: "extensions.skills: expected a list of names" }),
      reconcile: (task) => {
        if (task.state.turn) return Effect.void
        const restored = Eager.flatMap(takeRulesBack(task), () => switchBack(task))
        return Eager.flatMap(restored, () => announceCommands(task, rescan))
      },
      commands: (cwd) =>
        Effect.gen(function* () {
          const project = yield* settings.project(cwd)
          const { skills } = yield* sources.rescan(project, cwd)
          return [...skills.values()]
            .filter((skill) => skill.userInvocable)
            .map((skill) => commandOf(skill, project, userHome, provider))
          // Unreadable settings stop the run itself, with their reason.
        }).pipe(Effect.orElseSucceed(() => [])),
      onPrompt: Eager.fn(function* (task: Task) {
        const project = yield* projectOf(settings, task)
        const catalog = yield* (task.state.parent ? sources.catalog : sources.rescan)(project, task.state.config.cwd)
        yield* warnings.warn(task, catalog.problems)
        yield* preload(task, project, catalog)
      }),
      tools: (task) => withCatalog(task, toolsOf),
      beforeModel: (task) => withCatalog(task, task.read(touches).length > 0 ? listAfterTouches : listOnce),
      guard: (task, action) =>
        task.read(skillState).active.length === 0
          ? Eager.nothing
          : withCatalog(task, (_task, _project, catalog) => Effect.succeed(approveReads(task, action, catalog))),
      accessOf: Effect.fnUntraced(function* ({ cwd }, tool, name) {
        return tool === "Skill"
          ? skillAccess(yield* sources.rescan(yield* settings.project(cwd), cwd), name)
          : undefined
      }),
      afterCompact: (task) => {
        listed.delete(task)
        return Effect.zipRight(withCatalog(task, listOnce), withCatalog(task, restoreActive))
      }
    } satisfies Plugin
  })
)
