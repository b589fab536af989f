import * as Context from "effect/Context"

export interface ChanceApi {
  /** A UUID. */
  readonly newId: () => string
  /** Calls back once an event that nothing depends on has waited for others to share its commit. The result cancels. */
  readonly afterCommitDelay: (callback: () => void) => () => void
}

const commitDelayMillis = 15

/** What the runtime leaves to chance, apart from the Clock and Random. A simulation replaces it. */
export class Chance extends Context.Reference<Chance>()("noeta/Chance", {
  defaultValue: (): ChanceApi => ({
    newId: () => crypto.randomUUID(),
    // Real time even under a test clock, which would otherwise hold events back from watchers.
    afterCommitDelay: (callback) => {
      const timer = setTimeout(callback, commitDelayMillis)
      return () => clearTimeout(timer)
    }
  })
}) {}
