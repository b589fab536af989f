import { pluginLayer, type Plugins } from "@noeta/runtime/plugin"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { loopCommand } from "./loop-command.ts"
import { listing, reconcileSchedules, scheduleState } from "./schedules.ts"
import { scheduleTools } from "./tools.ts"
import { waitTools } from "./wait-tools.ts"

const allTools = [...waitTools, ...scheduleTools]

/** Waiting for a time or an event, and prompts that a task sends itself later. */
export const schedulePlugin: Layer.Layer<never, never, Plugins> = pluginLayer({
  name: "schedule",
  projections: [scheduleState],
  steadyTools: true,
  // A task that ends with its turn has no later in which a schedule could fire.
  tools: ({ state }) => Effect.succeed(state.config.oneShot ? waitTools : allTools),
  commands: () => Effect.succeed([loopCommand]),
  reconcile: reconcileSchedules,
  afterCompact: (task) =>
    task.read(scheduleState).schedules.length > 0 ? task.note("schedule", `Schedules:\n${listing(task)}`) : Effect.void
})
