import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { describe, expect, it } from "vitest"
import * as Eager from "../src/eager.ts"

const sum = Eager.fn(function* (seen: Array<number>, ...parts: Array<Effect.Effect<number, string>>) {
  for (const part of parts) seen.push(yield* part)
  return seen.reduce((a, b) => a + b, 0)
})

describe("Eager.fn", () => {
  it("gives a ready value when all that it yields is ready", () => {
    expect(sum([], Effect.succeed(1), Effect.succeed(2))).toEqual(Exit.succeed(3))
    expect(
      Eager.fn(function* () {
        yield* Effect.succeed(1)
      })()
    ).toBe(Eager.nothing)
  })

  it("runs at once up to the first effect that is not ready, and the rest in the fiber", () => {
    const seen = []
    const rest = sum(
      seen,
      Effect.succeed(1),
      Effect.sync(() => 2),
      Effect.succeed(3)
    )
    expect(seen).toEqual([1])
    expect([Effect.runSync(rest), seen]).toEqual([6, [1, 2, 3]])
  })

  it("stops at a failure", () => {
    const seen = []
    const exit = Effect.runSyncExit(sum(seen, Effect.succeed(1), Effect.fail("no"), Effect.succeed(3)))
    expect([exit, seen]).toEqual([Exit.fail("no"), [1]])
  })

  it("makes a defect of what its body throws, before or after it needs the fiber", () => {
    const error = new Error("broken")
    const throwsAfter = Eager.fn(function* (first: Effect.Effect<void>) {
      yield* first
      throw error
    })
    for (const first of [Effect.void, Effect.yieldNow()]) {
      expect(Effect.runSyncExit(throwsAfter(first))).toEqual(Exit.die(error))
    }
  })

  it("needs no more stack for a long body", () => {
    const count = Eager.fn(function* (one: Effect.Effect<number>) {
      let total = 0
      while (total < 50_000) total += yield* one
      return total
    })
    for (const one of [Effect.succeed(1), Effect.sync(() => 1)]) expect(Effect.runSync(count(one))).toBe(50_000)
  })
})
