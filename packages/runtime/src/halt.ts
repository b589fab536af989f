import type { StoreError } from "@noeta/protocol/errors"
import type { Fenced } from "./event-log.ts"

/** Raised when a task's log can no longer be written. Its actor stops on it, wherever it is. */
export interface Halt {
  readonly raise: (cause: Fenced | StoreError) => void
  readonly cause: () => Fenced | StoreError | undefined
  /** Replaces the one listener. */
  readonly onRaise: (listener: () => void) => void
}

export const makeHalt = (): Halt => {
  let first: Fenced | StoreError | undefined
  let listener: (() => void) | undefined
  return {
    raise: (cause) => {
      first ??= cause
      listener?.()
    },
    cause: () => first,
    onRaise: (latest) => void (listener = latest)
  }
}
