import { stopBackground } from "@noeta/protocol/capabilities/jobs"
import { cadenceOf, foldSchedules, type Schedule, Scheduled, Unscheduled } from "@noeta/protocol/capabilities/schedule"
import { Noticed, Queued, TimerSet } from "@noeta/protocol/core-records"
import type { Recorded } from "@noeta/protocol/event"
import { text } from "@noeta/protocol/message"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"

export const maxSchedules = 50
/** A forgotten schedule must not spend money for ever. */
export const lifetimeMillis = 7 * 86_400_000

export interface ScheduleState {
  readonly schedules: ReadonlyArray<Schedule>
  readonly mustStop: ReadonlyArray<string>
}

export const scheduleState: Projection<ScheduleState> = {
  name: "schedule",
  version: 1,
  initial: { schedules: [], mustStop: [] },
  reads: ["TaskCreated", "InputTaken", "TaskEnded", "Recorded"],
  reduce: (state, envelope) => {
    const { event } = envelope
    if (event.type === "InputTaken" && state.schedules.length > 0) {
      const stops = event.items.some((item) => item.type === "signal" && item.name === stopBackground)
      return stops ? { ...state, mustStop: state.schedules.map(({ id }) => id) } : state
    }
    const schedules = foldSchedules(state.schedules, envelope)
    if (schedules === state.schedules) return state
    return { schedules, mustStop: state.mustStop.filter((id) => schedules.some((schedule) => schedule.id === id)) }
  }
}

export const cron = Effect.promise(() => import("./cron.ts"))

const timerOf = (id: string): string => `schedule/${id}`

// A schedule and its timer are recorded together, so that no crash can part them.
export const setting = (schedule: Schedule): Array<Recorded> => [
  Scheduled.make(schedule),
  TimerSet.make({ id: timerOf(schedule.id), at: schedule.nextAt })
]

export const ending = (id: string, why: "fired" | "expired" | "stopped"): Array<Recorded> => [
  Unscheduled.make({ id, why }),
  TimerSet.make({ id: timerOf(id), at: null })
]

/** Calls that run side by side cannot see each other's schedules, so an id is drawn from the call's own. */
export const idFor = (callId: string): string => callId.slice(-8)

export const timeOf = (millis: number): string => new Date(millis).toISOString().replace(/\.\d+/, "")

const brief = (prompt: string): string => prompt.replace(/\s+/g, " ").replace(/^(.{100}).+/u, "$1…")

export const describe = (schedule: Schedule): string =>
  `${schedule.id}, ${cadenceOf(schedule)}, next at ${timeOf(schedule.nextAt)}: ${brief(schedule.prompt)}`

export const listing = (task: Task): string =>
  task.read(scheduleState).schedules.map(describe).join("\n") || "Nothing is scheduled."

/** Counted from now, so that a long outage is followed by one firing and not by all that were missed. */
const following = Effect.fnUntraced(function* ({ repeat, nextAt }: Schedule, now: number) {
  if (!repeat) return undefined
  const after = Math.max(now, nextAt)
  const next =
    "cron" in repeat
      ? Either.getOrElse((yield* cron).nextCronTime(repeat.cron, repeat.timezone, after), () => Infinity)
      : after + repeat.everySeconds * 1000 - ((after - nextAt) % (repeat.everySeconds * 1000))
  return next <= repeat.until ? next : undefined
})

export const firing = ({ id, kind, prompt, nextAt }: Schedule): Recorded =>
  Queued.make({
    type: "message",
    id: `${timerOf(id)}@${nextAt}`,
    content: [text(prompt)],
    when: "next_turn",
    source: kind === "loop" ? undefined : "schedule"
  })

const fire = Effect.fnUntraced(function* (task: Task, schedule: Schedule) {
  const { id, repeat } = schedule
  const nextAt = yield* following(schedule, yield* Clock.currentTimeMillis)
  if (nextAt !== undefined) return yield* task.record(firing(schedule), ...setting({ ...schedule, nextAt }))
  const notice = Noticed.make({ level: "info", text: `The schedule ${id} has expired, and runs for the last time.` })
  yield* task.record(firing(schedule), ...(repeat ? [notice, ...ending(id, "expired")] : ending(id, "fired")))
})

const stop = (task: Task, schedule: Schedule): Effect.Effect<void> =>
  Effect.zipRight(
    task.record(
      ...ending(schedule.id, "stopped"),
      Noticed.make({
        level: "info",
        text: `Stopped the schedule ${schedule.id} (${cadenceOf(schedule)}): ${brief(schedule.prompt)}`
      })
    ),
    task.note("schedule", `The schedule ${schedule.id} was stopped, and will not fire.`)
  )

/** A schedule whose timer is gone is due. It waits until the task is idle, so firings never pile up. */
export const reconcileSchedules = (task: Task): Effect.Effect<void> => {
  const { schedules, mustStop } = task.read(scheduleState)
  if (schedules.length === 0) return Effect.void
  const { turn, queued, cancel, timers } = task.state
  const isIdle = !turn && !cancel && queued.length === 0
  const settle = (schedule: Schedule): Effect.Effect<void> => {
    if (mustStop.includes(schedule.id)) return stop(task, schedule)
    return isIdle && !(timerOf(schedule.id) in timers) ? fire(task, schedule) : Effect.void
  }
  return Effect.forEach(schedules, settle, { discard: true })
}
