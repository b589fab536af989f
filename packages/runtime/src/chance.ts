import * as Context from "effect/Context"

/** Calls back after a while, unless the function that it gives is called first. */
export type Delay = (callback: () => void) => () => void

export interface ChanceApi {
  /** A UUID. */
  readonly newId: () => string
  /** For one host: how long an event that nothing depends on waits for others to share its commit. */
  readonly makeCommitDelay: () => Delay
}

const commitDelayMillis = 15

/** One timer serves all tasks, since most waits are called off within a step, and Node is slow to set and clear one. */
const makeDelay = (millis: number): Delay => {
  /** With their due times, the earliest first. */
  const waiting = new Map<() => void, number>()
  let timer: ReturnType<typeof setTimeout> | undefined
  const fire = (): void => {
    for (const [callback, due] of waiting) {
      const remaining = due - performance.now()
      if (remaining >= 1) return void (timer = setTimeout(fire, remaining))
      waiting.delete(callback)
      callback()
    }
    timer = undefined
  }
  return (callback) => {
    waiting.set(callback, performance.now() + millis)
    // A commit that is due may be all that the program waits for, so it keeps the process alive.
    timer = timer?.ref() ?? setTimeout(fire, millis)
    return () => waiting.delete(callback) && waiting.size === 0 && timer?.unref()
  }
}

/** What the runtime leaves to chance, apart from the Clock and Random. A simulation replaces it. */
export class Chance extends Context.Reference<Chance>()("noeta/Chance", {
  defaultValue: (): ChanceApi => ({
    newId: () => crypto.randomUUID(),
    // Real time even under a test clock, which would otherwise hold events back from watchers.
    makeCommitDelay: () => makeDelay(commitDelayMillis)
  })
}) {}
