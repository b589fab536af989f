import { Configured } from "@noeta/protocol/core-records"
import { type Job, type JobEnd, JobEnded, JobStarted, stopBackground } from "@noeta/protocol/capabilities/jobs"
import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

/** The next command starts here. `null` is the task's own directory. */
export const Moved = recordKind("shell/moved", Schema.Struct({ cwd: Schema.NullOr(Schema.String) }))

/** The model has read a job's output up to this byte. */
export const JobRead = recordKind("shell/job_read", Schema.Struct({ jobId: Schema.String, through: Schema.Number }))

export interface RunningJob extends Job {
  readonly readThrough: number
  readonly mustStop: boolean
}

export interface ShellState {
  readonly cwd: string | null
  readonly running: ReadonlyArray<RunningJob>
  /** The latest few. */
  readonly ended: ReadonlyArray<JobEnd>
  readonly jobsStarted: number
}

const keptEnds = 16

export const shellState: Projection<ShellState> = {
  name: "shell",
  version: 1,
  initial: { cwd: null, running: [], ended: [], jobsStarted: 0 },
  reads: ["TaskCreated", "InputTaken", "Recorded"],
  reduce: (state, { event }) => {
    if (event.type === "TaskCreated") return { ...state, cwd: null, running: [] }
    if (event.type === "InputTaken") {
      return event.items.some((item) => item.type === "signal" && item.name === stopBackground)
        ? { ...state, running: state.running.map((job) => ({ ...job, mustStop: true })) }
        : state
    }
    if (event.type !== "Recorded") return state
    const moved = Moved.match(event)
    if (moved || Configured.match(event)?.cwd) return { ...state, cwd: moved?.cwd ?? null }
    const started = JobStarted.match(event)
    if (started) {
      const running = [...state.running, { ...started, readThrough: 0, mustStop: false }]
      return { ...state, running, jobsStarted: state.jobsStarted + 1 }
    }
    const read = JobRead.match(event)
    if (read) {
      const running = state.running.map((job) =>
        job.jobId === read.jobId ? { ...job, readThrough: read.through } : job
      )
      return { ...state, running }
    }
    const ended = JobEnded.match(event)
    if (!ended) return state
    const running = state.running.filter((job) => job.jobId !== ended.jobId)
    return { ...state, running, ended: [...state.ended, ended].slice(-keptEnds) }
  }
}
