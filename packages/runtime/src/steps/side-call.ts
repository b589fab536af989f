import { Spent } from "@noeta/protocol/core-records"
import type { StoreError } from "@noeta/protocol/errors"
import * as Effect from "effect/Effect"
import type { ModelReply, ProviderError } from "../provider.ts"
import type { Run } from "../run.ts"
import { annotateSpan, inSpan } from "../spans.ts"
import type { SideRequest, Task } from "../task.ts"
import { backOff } from "./retry.ts"

const complete = Effect.fnUntraced(function* (run: Run, task: Task, request: SideRequest) {
  const { purpose, model: name, tools = [], stableFrom = request.messages.length, ...rest } = request
  const { config, cacheKey } = task.state
  const model = yield* run.services.provider.resolve(name ?? config.model)
  yield* annotateSpan(run, { "gen_ai.request.model": model.id, "noeta.purpose": purpose })
  const call = yield* run.services.provider.prepare({
    ...rest,
    model,
    tools,
    stableFrom,
    cacheKey,
    loadContent: task.loadContent
  })
  for (let attempt = 1; ; attempt++) {
    const sent = yield* Effect.either(call.send(() => {}))
    if (sent._tag === "Right") {
      const { usage, costUsd = 0 } = sent.right
      // Straight to the journal: the money is spent even if the call that spent it is stopped.
      run.journal.append(Spent.make({ purpose, model: model.id, usage, costUsd }))
      return sent.right
    }
    if (!(yield* backOff(run, sent.left, attempt, false))) return yield* sent.left
  }
})

export const completeAside = (
  run: Run,
  task: Task,
  request: SideRequest
): Effect.Effect<ModelReply, ProviderError | StoreError> =>
  inSpan(run, "noeta.side_call", {}, () => complete(run, task, request))
