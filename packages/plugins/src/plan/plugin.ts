import { Host } from "@noeta/config/host"
import { type Command, type Plugin, pluginLayer } from "@noeta/runtime/plugin"
import type { TaskState } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Effect from "effect/Effect"
import { rm } from "node:fs/promises"
import { planFile } from "./plan-file.ts"
import { Announced, planning } from "./state.ts"
import { enterPlanMode, exitPlanMode } from "./tools.ts"

/** Only a person can approve a plan, and only the root task has one. */
const canPropose = (state: TaskState): boolean => !state.parent && !state.config.unattended

const briefing = (state: TaskState, file: string): string =>
  [
    "Plan mode is on. Read and search as much as you need, but change nothing, whatever earlier messages asked for.",
    canPropose(state)
      ? `Write your plan to ${file}, the one file that you may write: the approach, the files to change, and how to check the result. Then call ExitPlanMode, with no arguments, to ask for approval. Do not ask for it in prose.`
      : "Give your findings, or the plan, as your final answer."
  ].join("\n")

const planCommand: Command = {
  name: "plan",
  description: "Switch to plan mode; with a request, plan it",
  argumentHint: "[request]",
  run: (task, request) =>
    Effect.as(
      task.configure({ permissionMode: "plan" }),
      request.trim() ? { prompt: request } : { output: "Plan mode is on." }
    )
}

export const planPlugin = pluginLayer(
  Effect.map(Host, (host): Plugin => {
    const tools = [enterPlanMode, exitPlanMode(host)]
    const none: typeof tools = []

    const fileInUse = ({ config, rootId }: TaskState): string | null =>
      config.permissionMode === "plan" ? planFile(host, rootId) : null

    const announce = (task: Task, file: string | null): Effect.Effect<void> =>
      Effect.zipRight(
        task.note("plan", file ? briefing(task.state, file) : "Plan mode is off. You may make changes again."),
        task.record(Announced.make({ file }))
      )

    return {
      name: "plan",
      projections: [planning],
      commands: () => Effect.succeed([planCommand]),
      steadyTools: true,
      tools: (task) => Effect.succeed(canPropose(task.state) ? tools : none),
      beforeModel: (task) => {
        const file = fileInUse(task.state)
        return file === task.read(planning).announced ? Effect.void : announce(task, file)
      },
      afterCompact: (task) => {
        const file = fileInUse(task.state)
        if (file) return announce(task, file)
        const { approved } = task.read(planning)
        return approved ? task.note("plan", `The plan that the user last approved:\n\n${approved}`) : Effect.void
      },
      onDelete: (taskIds) =>
        Effect.ignoreLogged(
          Effect.tryPromise(() => Promise.all(taskIds.map((id) => rm(planFile(host, id), { force: true }))))
        )
    }
  })
)
