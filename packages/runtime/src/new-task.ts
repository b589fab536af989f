import type { InvalidRequest } from "@noeta/protocol/errors"
import type { ConfigPatch } from "@noeta/protocol/task-config"
import * as Effect from "effect/Effect"
import { pluginsWith } from "./hooks.ts"
import type { Draft, Plugin } from "./plugin.ts"
import { storedConfig } from "./stored-text.ts"

/** Lets every plugin complete, or refuse, a task that is about to exist. */
export const completeDraft: (
  plugins: ReadonlyArray<Plugin>,
  draft: Draft,
  requested: ConfigPatch
) => Effect.Effect<Draft, InvalidRequest> = Effect.fnUntraced(function* (plugins, first, requested) {
  let draft = first
  for (const { onCreate } of pluginsWith(plugins, "onCreate")) draft = yield* onCreate!(draft, requested)
  return { ...draft, config: storedConfig(plugins, draft.config) }
})
