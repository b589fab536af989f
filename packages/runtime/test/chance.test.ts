import { expect, it } from "vitest"
import { Chance } from "../src/chance.ts"

const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length

it("keeps the process alive while a commit is due, and no longer", async () => {
  const delay = Chance.defaultValue().makeCommitDelay()
  const called: Array<string> = []
  const before = timers()
  const callOff = delay(() => called.push("off"))
  expect(timers()).toBe(before + 1)
  callOff()
  expect(timers()).toBe(before)

  const last = new Promise<void>((resolve) => {
    delay(() => called.push("first"))
    const callOffMiddle = delay(() => called.push("middle"))
    delay(resolve)
    callOffMiddle()
  })
  expect(timers()).toBe(before + 1)
  await last
  expect(called).toEqual(["first"])
})
