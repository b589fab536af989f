import { Retrying } from "@noeta/protocol/core-records"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import type { ProviderError } from "../provider.ts"
import type { Run } from "../run.ts"

export const maxAttempts = 9
const firstDelayMillis = 500
const maxDelayMillis = 30_000
/** A longer wait than this parks the task, or fails a call that cannot park. */
const maxSleepMillis = 5 * 60_000

/** The one retry layer. It records and waits out the delay after a failed attempt; false if there is no next one. */
export const backOff: (run: Run, error: ProviderError, attempt: number, mayPark: boolean) => Effect.Effect<boolean> =
  Effect.fnUntraced(function* (run, error, attempt, mayPark) {
    if (!error.retryable || attempt >= maxAttempts) return false
    const jitter = yield* Random.nextRange(0.5, 1)
    const delay = Math.round(
      error.retryAfterMillis ?? Math.min(maxDelayMillis, firstDelayMillis * 2 ** (attempt - 1)) * jitter
    )
    const parked = delay > maxSleepMillis
    if (parked && !mayPark) return false
    const { reason, message, httpStatus } = error
    run.journal.append(
      Retrying.make({
        attempt,
        maxAttempts,
        at: run.services.now() + delay,
        reason,
        message,
        httpStatus,
        parked: parked || undefined
      })
    )
    if (!parked) yield* Effect.sleep(delay)
    return true
  })
