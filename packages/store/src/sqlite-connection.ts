import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import { makeTurns } from "@noeta/runtime/turns"
import * as Effect from "effect/Effect"
import { driverError, isSqlError, type Run } from "./database.ts"
import { retryFor } from "./wall-clock.ts"

/** One connection, which all fibers share. */
export interface SharedConnection {
  /** Gives an effect the connection to itself, and tries it again while another process has the write lock. */
  readonly exclusively: <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Only for use under `exclusively`, one statement after another. */
  readonly run: Run
  /** Sees no other fiber's open transaction. */
  readonly read: Run
}

const lockWait = { totalMillis: 60_000, longestPauseMillis: 25 }

export const isBusy = (error: unknown): boolean =>
  isSqlError(error) && /^SQLITE_(BUSY|PROTOCOL)/.test(driverError(error).code)

/**
 * The client's own cache of statements costs more than most statements do. Its `executeUnprepared` prepares at once,
 * and gives an effect that reads its array of values each time it runs. So the effects are kept, and share one array.
 */
export const shareConnection = (connection: Connection): SharedConnection => {
  const statements = new Map<string, Effect.Effect<ReadonlyArray<any>, SqlError>>()
  const bound: Array<unknown> = []
  let bindings = 0

  const bind: Run = (sql, values = []) => {
    bindings++
    bound.length = 0
    bound.push(...values)
    try {
      const known = statements.get(sql)
      return known ?? statements.set(sql, connection.executeUnprepared(sql, bound, undefined)).get(sql)!
    } catch (cause) {
      return new SqlError({ cause })
    }
  }
  const run: Run = (sql, values) => Effect.suspend(() => bind(sql, values))

  const turns = makeTurns()
  const exclusively: SharedConnection["exclusively"] = (effect) =>
    retryFor(
      turns.take(() => effect),
      isBusy,
      lockWait
    )

  // A read takes no turn, unless it fails, or its fiber was preempted and another statement came in between.
  const read: Run = <Row>(sql: string, values?: ReadonlyArray<unknown>) =>
    Effect.suspend(() => {
      const inItsTurn = (): Effect.Effect<ReadonlyArray<Row>, SqlError> => exclusively(run<Row>(sql, values))
      if (turns.isTaken()) return inItsTurn()
      const own = bindings + 1
      return Effect.matchCauseEffect(bind<Row>(sql, values), {
        onSuccess: (rows) => (bindings === own && !turns.isTaken() ? Effect.succeed(rows) : inItsTurn()),
        onFailure: inItsTurn
      })
    })

  return { exclusively, run, read }
}
