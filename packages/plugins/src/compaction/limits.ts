import type { HostApi } from "@noeta/config/host"
import { ConfigError } from "@noeta/config/settings"
import type { ModelInfo } from "@noeta/protocol/model"
import { weakMemo } from "@noeta/protocol/weak-memo"
import * as Effect from "effect/Effect"

/** All in tokens. */
export interface Limits {
  readonly window: number
  /** Kept free for a reply, or for the summary. */
  readonly reserve: number
  /** A request this large is compacted first. */
  readonly threshold: number
}

export type LimitsOf = (model: ModelInfo) => Limits

/** The margins shrink with the window, so that a small one keeps 70% of itself. */
const limitsOf = (maxWindow: number, percent: number): LimitsOf =>
  weakMemo((model) => {
    const window = Math.min(model.contextWindow, maxWindow)
    const reserve = Math.floor(Math.min(model.maxOutputTokens, 20_000, window / 5))
    const usable = window - reserve
    const threshold = Math.min(usable - Math.min(13_000, window / 10), (usable * percent) / 100)
    return { window, reserve, threshold: Math.floor(threshold) }
  })

const setting = (host: HostApi, name: string, min: number, max: number): Effect.Effect<number, ConfigError> => {
  const written = host.variable(name)?.trim()
  const value = written ? Number(written) : max
  const range = max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`
  return value >= min && value <= max
    ? Effect.succeed(value)
    : Effect.fail(new ConfigError({ message: `${name} must be a number ${range}, not "${written}"` }))
}

export const readLimits = (host: HostApi): Effect.Effect<LimitsOf, ConfigError> =>
  Effect.zipWith(
    setting(host, "NOETA_AUTO_COMPACT_WINDOW", 2000, Infinity),
    setting(host, "NOETA_AUTOCOMPACT_PCT_OVERRIDE", 1, 100),
    limitsOf
  )
