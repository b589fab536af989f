// With tracing off, Effect still makes a stand-in for each span, and an exception for each annotation.
import * as Effect from "effect/Effect"
import type { Run } from "./run.ts"

type Attributes = Record<string, unknown>

/** With tracing off, it calls `start` at once. */
export const inSpan = <A, E>(
  { services }: Run,
  name: string,
  attributes: Attributes,
  start: () => Effect.Effect<A, E>
): Effect.Effect<A, E> =>
  services.isTracing ? Effect.withSpan(Effect.suspend(start), name, { attributes, captureStackTrace: false }) : start()

export const annotateSpan = ({ services }: Run, attributes: Attributes): Effect.Effect<void> =>
  services.isTracing ? Effect.annotateCurrentSpan(attributes) : Effect.void
