import type { SqlError } from "@effect/sql/SqlError"
import type { StoreError } from "@noeta/protocol/errors"
import { shielded } from "@noeta/runtime/shielded"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type Database, explainWith, isSqlError, type Write } from "./database.ts"
import type { News } from "./news.ts"
import type { SharedConnection } from "./sqlite-connection.ts"
import { endOfTurn } from "./wall-clock.ts"

interface Queued {
  readonly body: Write<unknown, unknown>
  readonly flush: boolean
  readonly resume: (outcome: Effect.Effect<any, any>) => void
}

interface Outcomes {
  /** One for each write. */
  readonly exits: Array<Exit.Exit<unknown, unknown>>
  readonly news: Array<News>
}

/** Writes that arrive together share one SQLite transaction, and so one flush. The first of them runs it. */
export const groupCommit = (
  { run, exclusively }: SharedConnection,
  publish: (news: News) => void,
  explain: (error: SqlError) => StoreError
): Database["write"] => {
  let gathering: Array<Queued> | undefined
  let flushing: boolean | undefined

  const [begin, commit, rollBack] = [run("BEGIN IMMEDIATE"), run("COMMIT"), Effect.ignore(run("ROLLBACK"))]

  const together = Effect.fnUntraced(function* (group: ReadonlyArray<Queued>) {
    const { exits, news }: Outcomes = { exits: [], news: [] }
    const transaction = { run, news }
    for (const { body } of group) exits.push(Exit.succeed(yield* body(transaction)))
    return { exits, news }
  })

  /** A savepoint for each write, so that one that fails spoils no other. */
  const apart = Effect.fnUntraced(function* (group: ReadonlyArray<Queued>) {
    const { exits, news }: Outcomes = { exits: [], news: [] }
    for (const { body } of group) {
      const earlierNews = news.length
      yield* run("SAVEPOINT write")
      const exit = yield* Effect.exit(Effect.suspend(() => body({ run, news })))
      if (Exit.isFailure(exit)) {
        news.length = earlierNews
        // A full disk can undo the whole transaction, savepoints and all. Then it is everyone's error.
        const error = Cause.squash(exit.cause)
        yield* Effect.mapError(run("ROLLBACK TO write"), (failure) => (isSqlError(error) ? error : failure))
      }
      yield* run("RELEASE write")
      exits.push(exit)
    }
    return { exits, news }
  })

  /** Writes seldom fail, so a group pays for savepoints only when it has to start over. */
  const transact = Effect.fnUntraced(function* (group: ReadonlyArray<Queued>): Effect.fn.Return<Outcomes, SqlError> {
    const flush = group.some((write) => write.flush)
    if (flush !== flushing) yield* run(flush ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL")
    flushing = flush
    yield* begin
    const tried = yield* Effect.exit(together(group))
    if (Exit.isFailure(tried)) {
      yield* rollBack
      if (group.length === 1) return { exits: [tried], news: [] }
      yield* begin
    }
    const outcomes = Exit.isSuccess(tried) ? tried.value : yield* apart(group)
    yield* commit
    return outcomes
  })

  const explained = explainWith(explain)

  const lead = Effect.fnUntraced(function* (group: ReadonlyArray<Queued>) {
    yield* endOfTurn
    gathering = undefined
    const result = yield* Effect.exit(exclusively(Effect.tapErrorCause(transact(group), () => rollBack)))
    if (Exit.isSuccess(result)) result.value.news.forEach(publish)
    const outcomes = (Exit.isSuccess(result) ? result.value.exits : group.map(() => result)).map(
      (exit): Effect.Effect<any, any> => (Exit.isSuccess(exit) ? exit : explained(exit))
    )
    for (let index = 1; index < group.length; index++) group[index]!.resume(outcomes[index]!)
    return yield* outcomes[0]!
  })

  return (body, options) =>
    shielded(() =>
      Effect.async((resume) => {
        const write = { body, flush: options?.flush ?? true, resume }
        if (gathering) gathering.push(write)
        else resume(lead((gathering = [write])))
      })
    )
}
