// Durable steps through the Promise client, with an in-process model and a tool that returns 1 KB. It races LangGraph
// if that is installed in the directory that NOETA_BENCH_PEERS names.
import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { checkout } from "@noeta/testkit/command"
import type { Entrant, Lap, Workload } from "../libraries/laps.ts"
import { type Figure, median, millisOf, type Part } from "../part.ts"
import { isolate } from "../race/isolation.ts"
import { inScratch } from "../scratch.ts"

const long: Workload = { tasks: 1, steps: 300 }
const many: Workload = { tasks: 100, steps: 10 }

const noeta: Entrant = { name: "Noeta", from: checkout }

const findLangGraph = (): Entrant | undefined => {
  const from = process.env.NOETA_BENCH_PEERS
  const isThere = from && fs.existsSync(join(from, "node_modules/@langchain/langgraph"))
  return isThere ? { name: "LangGraph", from: resolve(from) } : undefined
}

const inNewProcess = (entrant: Entrant, workloads: ReadonlyArray<Workload>): Promise<ReadonlyArray<Lap>> =>
  inScratch(async (scratch) => {
    // Importing it this way gives it a file of its own in the bundle.
    const { url } = await import("../libraries/laps.ts")
    const program = `const [url, ...args] = JSON.parse(process.argv[1])
      import(url).then(({ runLaps }) => runLaps(...args)).then((laps) => console.log(JSON.stringify(laps)))`
    const argv = ["--eval", program, JSON.stringify([url, entrant, workloads, scratch])]
    return JSON.parse(execFileSync(process.execPath, argv, { env: { HOME: scratch }, encoding: "utf8" }))
  })

/** The laps of each of one entrant's processes. */
type Results = ReadonlyArray<ReadonlyArray<Lap>>

/** The entrants take turns, so that a slow spell of the machine hits them all. */
const race = async (
  entrants: ReadonlyArray<Entrant>,
  rounds: number,
  workloads: ReadonlyArray<Workload>
): Promise<Map<Entrant, Results>> => {
  const field = new Map(entrants.map((entrant) => [entrant, [] as Array<ReadonlyArray<Lap>>]))
  for (let round = 0; round < rounds; round++) {
    for (const [entrant, results] of field) results.push(await inNewProcess(entrant, workloads))
  }
  return field
}

/** Each entrant's median, and Noeta's as a share of the peer's. */
const compare = (
  field: Map<Entrant, Results>,
  { name, unit, target }: Omit<Figure, "value">,
  valueOf: (laps: ReadonlyArray<Lap>) => number
): ReadonlyArray<Figure> => {
  const figures = [...field].map(([entrant, results]) => ({
    name: `${name}: ${entrant.name}`,
    value: median(results.map(valueOf)),
    unit
  }))
  const [own, peer] = figures
  if (!own || !peer) return figures
  return [...figures, { name: `${name}: Noeta ÷ LangGraph`, value: own.value / peer.value, unit: "×", target }]
}

const flushMillis = (): Promise<number> =>
  inScratch(async (directory) => {
    const file = fs.openSync(join(directory, "log"), "w")
    const times: Array<number> = []
    for (let i = 0; i < 100; i++)
      times.push(await millisOf(() => (fs.writeSync(file, randomBytes(4096)), fs.fsyncSync(file))))
    fs.closeSync(file)
    return median(times)
  })

const fiveTimes = { unit: "steps/s", target: { atLeast: 5 } }

const cold = (laps: ReadonlyArray<Lap>): number => laps[0]!.millisPerStep
/** The later half of the laps, by which both libraries have stopped getting faster. */
const warm = (laps: ReadonlyArray<Lap>): number =>
  median(laps.slice(Math.floor(laps.length / 2)).map((lap) => lap.millisPerStep))

export const run: Part = async () => {
  const langGraph = findLangGraph()
  if (langGraph) isolate("sdk", langGraph.from)
  const entrants = langGraph ? [noeta, langGraph] : [noeta]
  const longs = await race(entrants, 5, [long])
  const manies = await race(entrants, 3, Array(10).fill(many))
  const growth = (await race([noeta], 3, [long, long, { tasks: 1, steps: 3000 }])).get(noeta)!
  return [
    ...compare(
      longs,
      { name: "one task of 300 steps in a new process, per step", unit: "ms", target: { atMost: 0.1 } },
      cold
    ),
    ...compare(
      longs,
      { name: "its store, once closed", unit: "KB", target: { atMost: 0.01 } },
      (laps) => laps[0]!.kilobytes
    ),
    ...compare(manies, { name: "100 tasks of 10 steps, sustained", ...fiveTimes }, (laps) => 1000 / warm(laps)),
    ...compare(manies, { name: "the same in a new process", ...fiveTimes }, (laps) => 1000 / cold(laps)),
    { name: "one bare write and flush on this disk", value: await flushMillis(), unit: "ms" },
    {
      name: "a step among 3,000, against one among 300",
      value: median(growth.map((laps) => laps[2]!.millisPerStep / laps[1]!.millisPerStep)),
      unit: "×",
      target: { atMost: 1.5 }
    }
  ]
}
