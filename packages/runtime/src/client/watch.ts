import type { Cursor } from "@noeta/protocol/requests"
import { maxListed, type TaskRow } from "@noeta/protocol/task-row"
import type { TasksApi } from "@noeta/protocol/tasks"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { EventLog } from "../event-log.ts"
import { TaskStates } from "../task-states.ts"
import { makeAudience } from "./audience.ts"
import { type Follower, makeFollower } from "./follower.ts"
import { makeOpenReplies } from "./open-replies.ts"

/** `top` and the rows below it, parents first. */
const descendants = (top: TaskRow, tree: ReadonlyArray<TaskRow>): ReadonlyArray<TaskRow> => {
  const children = new Map<string | undefined, Array<TaskRow>>()
  for (const row of tree.toSorted((a, b) => a.createdAt - b.createdAt)) {
    children
      .set(row.parentId, children.get(row.parentId) ?? [])
      .get(row.parentId)
      ?.push(row)
  }
  const found = [top]
  for (const { id } of found) found.push(...(children.get(id) ?? []))
  return found
}

/** One listener on the log serves every watcher. */
export const makeWatch: Effect.Effect<TasksApi["watch"], never, EventLog | TaskStates | Scope.Scope> = Effect.gen(
  function* () {
    const log = yield* EventLog
    const states = yield* TaskStates
    const watchers = makeAudience("rootId")
    const replies = makeOpenReplies()
    yield* log.listen((notice) => {
      replies.hear(notice)
      watchers.tell(notice)
    })

    const subscribe = (
      rootId: string,
      follower: Follower,
      after: Cursor | undefined
    ): Effect.Effect<unknown, never, Scope.Scope> =>
      Effect.acquireRelease(
        Effect.sync(() => {
          replies.missedBy(rootId, after).forEach(follower.push)
          return watchers.add(rootId, follower.push)
        }),
        (leave) => Effect.sync(leave)
      )

    return (request) =>
      Stream.unwrapScoped(
        Effect.gen(function* () {
          const { rootId } = yield* log.get(request.taskId)
          const follower = makeFollower(log, request, rootId)
          yield* subscribe(rootId, follower, request.after)
          yield* states.keepWarm(rootId)
          // Read after subscribing, so that no commit falls between the two.
          const row = yield* log.get(request.taskId)
          follower.start(request.tree ? descendants(row, yield* log.list({ rootId, limit: maxListed })) : [row])
          return Stream.repeatEffectChunkOption(
            Effect.flatMap(Effect.asSomeError(follower.pull), (updates) =>
              updates.length > 0 ? Effect.succeed(Chunk.unsafeFromArray(updates)) : Effect.fail(Option.none())
            )
          )
        })
      )
  }
)
