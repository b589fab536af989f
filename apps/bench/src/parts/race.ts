import { dirname } from "node:path"
import { type Figure, median, type Part } from "../part.ts"
import { type Entrant, noeta } from "../race/entrant.ts"
import { type Heat, lines, runHeat } from "../race/heat.ts"
import { isolate } from "../race/isolation.ts"
import { installPeers, peersIn } from "../race/peers.ts"

const rounds = 5

/** Noeta beside Claude Code, Codex and pi. The entrants take turns, so that a slow spell of the machine hits them all. */
export const run: Part = async () => {
  const modules = installPeers()
  isolate("race", dirname(modules))
  const field = new Map<Entrant, Array<Heat>>([noeta(), ...peersIn(modules)].map((entrant) => [entrant, []]))
  for (let round = 0; round < rounds; round++) {
    for (const [entrant, heats] of field) heats.push(await runHeat(entrant))
  }

  return Object.entries(lines).flatMap(([key, line]): ReadonlyArray<Figure> => {
    const figures = [...field].map(([entrant, heats]) => ({
      name: `${line.name}: ${entrant.name}`,
      value: median(heats.map((heat) => heat[key as keyof Heat])),
      unit: line.unit
    }))
    if (!("atMost" in line)) return figures
    const [own, ...peers] = figures.map(({ value }) => value)
    const value = own! / Math.min(...peers)
    return [...figures, { name: `${line.name}: Noeta ÷ best peer`, value, unit: "×", target: { atMost: line.atMost } }]
  })
}
