import { Host } from "@noeta/config/host"
import { Settings } from "@noeta/config/settings"
import { JobEnded, ShellQuery } from "@noeta/protocol/capabilities/jobs"
import { InvalidRequest } from "@noeta/protocol/errors"
import { type Plugin, pluginLayer, type Plugins, type QueryHandler, serveQuery } from "@noeta/runtime/plugin"
import type { Task } from "@noeta/runtime/task"
import { Commands } from "@noeta/workspace/commands/commands"
import { Confinement } from "@noeta/workspace/confinement"
import { runProcess } from "@noeta/workspace/processes"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { bashTool, maxTimeoutMillis } from "./bash-tool.ts"
import { bashOutputTool, taskStopTool } from "./job-tools.ts"
import { reconcileJobs, remindOfJobs } from "./jobs.ts"
import { maxOutputBytes, type Shell } from "./shell.ts"
import { Spools } from "./spools.ts"
import { shellState } from "./state.ts"

const directCommands = ({ host, env }: Shell): QueryHandler =>
  serveQuery(ShellQuery, ({ cwd, command }) =>
    runProcess({
      argv: ["bash", "--norc", "-c", 'exec 2>&1; eval "$1"', "bash", command],
      cwd,
      env,
      timeoutMillis: maxTimeoutMillis,
      maxOutputBytes
    }).pipe(
      Effect.mapBoth({
        onFailure: ({ message }) => new InvalidRequest({ message }),
        onSuccess: ({ stdout, exitCode, timedOut }) => ({ output: host.redact(stdout), exitCode, timedOut })
      })
    )
  )

const make = Effect.gen(function* () {
  const host = yield* Host
  const commands = yield* Commands
  const spools = new Spools(host.dataDirectory, commands)
  const shell: Shell = {
    host,
    commands,
    spools,
    confinement: Option.getOrUndefined(yield* Effect.serviceOption(Confinement)),
    // Nobody is there to close an editor.
    env: { ...host.commandEnv, GIT_EDITOR: "true" },
    finishers: new Map()
  }
  const withoutShell = [taskStopTool(shell)]
  const tools = [bashTool(shell), bashOutputTool(shell), ...withoutShell]
  const hostIsOff = host.restrictions.shellMode === "off"
  const clear = (taskId: string): Effect.Effect<void> =>
    Effect.zipRight(spools.clear(taskId), commands.endLeftovers(taskId))
  const sweep = (task: Task): Effect.Effect<void> => {
    const inUse = task.read(shellState).running.map((job) => job.spool)
    return task.state.calls.length === 0 ? spools.sweep(task, inUse) : Effect.void
  }

  return {
    name: "shell",
    projections: [shellState],
    steadyTools: true,
    tools: ({ state }) =>
      Effect.succeed(hostIsOff || state.config.restrictions?.shellMode === "off" ? withoutShell : tools),
    reconcile: (task) =>
      task.read(shellState).running.length === 0
        ? sweep(task)
        : Effect.flatMap(reconcileJobs(shell, task), () => sweep(task)),
    afterCompact: remindOfJobs,
    observe: ({ taskId, event }) => {
      if (event.type === "TaskEnded") return clear(taskId)
      const key = event.type === "ToolFinished" ? event.callId : JobEnded.match(event)?.jobId
      return key === undefined ? Effect.void : spools.committed(taskId, key)
    },
    queries:
      (yield* Settings).pluginOptions("shell").direct_commands === true && !hostIsOff ? [directCommands(shell)] : [],
    onDelete: (taskIds) => Effect.forEach(taskIds, clear, { discard: true })
  } satisfies Plugin
})

/** `Bash`, and its background jobs. It uses `Confinement` where that is provided. */
export const shellPlugin: Layer.Layer<never, never, Plugins | Host | Settings | Commands> = pluginLayer(make)
