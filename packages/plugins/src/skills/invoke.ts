import type { Project } from "@noeta/config/settings"
import { recordKind } from "@noeta/protocol/record"
import { clip } from "@noeta/protocol/text"
import { invocationOf } from "@noeta/runtime/commands"
import * as Eager from "@noeta/runtime/eager"
import type { Command, Hook } from "@noeta/runtime/plugin"
import type { ProviderApi } from "@noeta/runtime/provider"
import type { Projection } from "@noeta/runtime/state"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { attachMentions } from "../mentions/attach.ts"
import { fork, isForked, leaveRunning } from "./fork.ts"
import { switchModel } from "./model.ts"
import { type Invocation, render } from "./render.ts"
import type { Catalog } from "./scan.ts"
import { findSkill } from "./skill-tool.ts"
import type { Skill } from "./skill.ts"
import { Activated, lendRules, skillState } from "./state.ts"
import { runsCommands } from "./template.ts"

/** The next prompt will run embedded commands. What a prompt writes commits only with it, so this goes first. */
const Expanding = recordKind("skills/expanding", Schema.Struct({}))

/** How many actors have set about the next prompt's commands. More than one means that a crash came between. */
export const expansions: Projection<number> = {
  name: "skills/expansions",
  version: 1,
  initial: 0,
  reads: ["Prompted", "Recorded"],
  reduce: (count, { event }) => (event.type === "Prompted" ? 0 : Expanding.match(event) ? count + 1 : count)
}

export const isNames = (value: unknown): value is ReadonlyArray<string> =>
  Array.isArray(value) && value.every((name) => typeof name === "string")

/** The skills that `extensions.skills` names and that are not loaded yet. */
const awaitingPreload = (task: Task): ReadonlyArray<string> => {
  const names = task.state.config.extensions?.["skills"]
  if (!isNames(names)) return []
  const { active } = task.read(skillState)
  return names.filter((name) => !active.some((skill) => skill.name.toLowerCase() === name.toLowerCase()))
}

const announced = new WeakMap<Task, string>()

/** Records the intent to run the next prompt's embedded commands, once for each actor. */
export const announceCommands = (task: Task, rescan: (task: Task) => Hook<Catalog>): Hook => {
  const [next] = task.state.queued
  if (!next || announced.get(task) === next.id) return Effect.void
  const names = [invocationOf(next)?.name ?? [], awaitingPreload(task)].flat()
  if (names.length === 0) return Effect.void
  announced.set(task, next.id)
  return Effect.flatMap(rescan(task), (catalog) =>
    names.flatMap((name) => findSkill(catalog, name) ?? []).some(runsCommands)
      ? task.record(Expanding.make({}))
      : Effect.void
  )
}

const failure = (message: string): TurnFailure => new TurnFailure({ code: "skill_failed", message })

const expand = Effect.fnUntraced(function* (invocation: Invocation) {
  const { task, skill } = invocation
  if (runsCommands(skill)) {
    if (task.read(expansions) > 1) {
      return yield* failure(
        `Noeta stopped while ${skill.name} was loading, so its commands may have run. Check before you repeat it.`
      )
    }
    yield* task.flush
  }
  return yield* Effect.catchTag(render(invocation, `skill-${task.state.seq}`), "ToolError", ({ message }) =>
    failure(message)
  )
})

const load = Effect.fnUntraced(function* (invocation: Invocation) {
  const { task, skill, args } = invocation
  const content = yield* expand(invocation)
  // A command is a one-off request, which a summary covers.
  if (skill.directory) yield* task.record(Activated.make({ name: skill.name, args }))
  return content
})

export const commandOf = (skill: Skill, project: Project, userHome: string, provider: ProviderApi): Command => ({
  name: skill.name,
  description: clip(skill.description, 300),
  argumentHint: skill.argumentHint,
  skill: skill.directory !== undefined,
  run: Effect.fnUntraced(function* (task: Task, args: string) {
    yield* lendRules(task, skill.allowedTools)
    const invocation = { task, skill, args, projectRoot: project.root }
    // Without that plugin, nothing would bring the sub-agent's report back.
    if (isForked(skill) && task.plugins.some(({ name }) => name === "subagents")) {
      const started = fork(provider, task, skill, yield* expand(invocation))
      const childId = yield* Effect.mapError(started, ({ message }) => failure(message))
      return yield* leaveRunning(task, childId, clip(`/${skill.name} ${args}`.trim(), 200))
    }
    const prompt = yield* load(invocation)
    yield* switchModel(provider, task, skill)
    // A skill's files are read on demand. A command's mentions stand for the person's own.
    if (!skill.directory) yield* attachMentions(task, skill.body, userHome)
    return { prompt }
  })
})

export const preload: (task: Task, project: Project, catalog: Catalog) => Hook = Eager.fn(
  function* (task, project, catalog) {
    for (const name of new Set(awaitingPreload(task))) {
      const skill = findSkill(catalog, name)
      if (!skill?.directory) return yield* failure(`extensions.skills: no skill is named "${name}"`)
      const content = yield* load({ task, skill, args: "", projectRoot: project.root })
      yield* task.note("skills", `The skill ${skill.name} is loaded.\n\n${content}`)
    }
  }
)
