import { Spawned } from "@noeta/protocol/core-records"
import { InvalidRequest } from "@noeta/protocol/errors"
import { text, titleOf } from "@noeta/protocol/message"
import { patchConfig } from "@noeta/protocol/task-config"
import * as Effect from "effect/Effect"
import type { Writes } from "./journal.ts"
import { completeDraft } from "./new-task.ts"
import type { Run } from "./run.ts"
import { storedText } from "./stored-text.ts"
import type { SpawnRequest, Task } from "./task.ts"

/** The writes that create a child, if the guards and the plugins accept it. */
export const planChild: (
  run: Run,
  task: Task,
  callId: string | undefined,
  request: SpawnRequest
) => Effect.Effect<{ readonly childId: string; readonly writes: Writes }, InvalidRequest> = Effect.fnUntraced(
  function* (run, task, callId, request) {
    if (!request.prompt.trim()) return yield* new InvalidRequest({ message: "the prompt is empty" })
    const by = task.state.calls.find(({ call }) => call.id === callId)?.call.name
    const verdict = yield* run.services.guards.judge(task, { type: "spawn", by, ...request })
    if (verdict.type !== "allow") {
      const message = "reason" in verdict ? verdict.reason : "A guard tried to rewrite the new task"
      return yield* new InvalidRequest({ message, forbidden: true })
    }
    const { rootId, parent, config } = task.state
    const { outputSchema: _a, systemPrompt: _b, appendSystemPrompt: _c, maxTurns: _d, ...inherited } = config
    const draft = yield* completeDraft(
      task.plugins,
      {
        agent: request.agent,
        config: patchConfig({ ...inherited, oneShot: true }, request.config),
        parent: { taskId: task.id, callId, depth: (parent?.depth ?? 0) + 1 }
      },
      request.config ?? {}
    )
    const childId = run.services.newId()
    const content = [text(storedText(task.plugins, request.prompt))]
    const { description } = request
    return {
      childId,
      writes: {
        events: [Spawned.make({ childId, agent: draft.agent, callId, description })],
        spawns: [
          {
            id: childId,
            queue: run.claim.row.queue,
            at: run.services.now(),
            title: description ?? titleOf(content),
            created: { type: "TaskCreated", rootId, ...draft },
            first: { key: "prompt", item: { type: "message", id: "prompt", content, source: "parent" } }
          }
        ]
      }
    }
  }
)
