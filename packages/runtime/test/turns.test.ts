import { interruptedAt } from "@noeta/testkit/interruptions"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { expect, it } from "vitest"
import { sideBySide } from "../src/side-by-side.ts"
import { makeTurns } from "../src/turns.ts"

it("finishes each turn that was asked for and ends up free, wherever its fibers are interrupted", () => {
  const counts = new Set<number>()
  for (let nth = 1; nth < 300; nth++) {
    const turns = makeTurns()
    const trail: Array<string> = []
    const work = () => (trail.push("in"), Effect.map(Effect.yieldNow(), () => trail.push("out")))
    const fiber = interruptedAt(
      nth,
      sideBySide([1, 2, 3], () => turns.take(work))
    )
    expect([fiber.unsafePoll() !== null, turns.isTaken()], `at operation ${nth}`).toEqual([true, false])
    expect(trail.join("")).toMatch(/^(inout)*$/)
    counts.add(trail.length / 2)
  }
  expect([counts.has(0), counts.has(3)]).toEqual([true, true])
})

it("passes the turn on, in order, after work that fails or throws", async () => {
  const turns = makeTurns()
  const error = new Error("broken")
  const order: Array<number> = []
  const works = [
    () => Effect.zipRight(Effect.yieldNow(), Effect.fail("no")),
    () => {
      throw error
    },
    () => Effect.succeed("yes")
  ]
  const exits = works.map((work, index) => Effect.runPromiseExit(turns.take(() => (order.push(index), work()))))
  expect(await Promise.all(exits)).toEqual([Exit.fail("no"), Exit.die(error), Exit.succeed("yes")])
  expect(order).toEqual([0, 1, 2])
})
