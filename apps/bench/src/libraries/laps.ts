// Runs in a process of its own, which loads one library and nothing else.
import { randomBytes } from "node:crypto"
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import { millisOf } from "../part.ts"
import { kilobytesUnder } from "../race/footprint.ts"
import { finalAnswer } from "./library.ts"

const libraries = {
  Noeta: async () => (await import("./noeta.ts")).noeta,
  LangGraph: async () => (await import("./langgraph.ts")).langGraph
}

export interface Entrant {
  readonly name: keyof typeof libraries
  readonly from: string
}

/** So many tasks at once, of so many tool calls each. */
export interface Workload {
  readonly tasks: number
  readonly steps: number
}

export interface Lap {
  readonly millisPerStep: number
  /** The store, once closed. */
  readonly kilobytes: number
}

/** The module for a new process to import. */
export const url = import.meta.url

/** Each workload in turn, on a new store. A step is a model call, and the clock starts once the store is open. */
export const runLaps = async (
  { name, from }: Entrant,
  workloads: ReadonlyArray<Workload>,
  scratch: string
): Promise<ReadonlyArray<Lap>> => {
  const library = await libraries[name]()
  const laps: Array<Lap> = []
  for (const { tasks, steps } of workloads) {
    const directory = mkdtempSync(join(scratch, "lap-"))
    let calls = 0
    const agent = await library({
      from,
      directory,
      steps,
      probe: async () => (calls++, randomBytes(512).toString("hex"))
    })
    let answers: ReadonlyArray<string> = []
    const millis = await millisOf(async () => {
      answers = await Promise.all(Array.from({ length: tasks }, (_, index) => agent.run(index)))
    })
    await agent.close()
    if (calls !== tasks * steps || answers.some((answer) => answer !== finalAnswer)) {
      throw new Error(`a task of ${name} stopped early`)
    }
    laps.push({ millisPerStep: millis / (tasks * (steps + 1)), kilobytes: kilobytesUnder(directory) })
  }
  return laps
}
