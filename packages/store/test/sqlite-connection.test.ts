import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import { expect, it } from "@effect/vitest"
import { shareConnection } from "@noeta/store/sqlite-connection"
import * as Effect from "effect/Effect"

/** Runs `first` up to its nth operation, then `second` up to its mth, and then both to their ends. */
const interleaved = (first, nth, second, mth) => {
  const runnable: Array<() => void> = []
  const start = (effect, pauseAt) => {
    let operations = 0
    const shouldYield = () => (++operations === pauseAt ? 0 : false)
    return Effect.runFork(effect, { scheduler: { scheduleTask: (task) => void runnable.push(task), shouldYield } })
  }
  const fibers = [start(first, nth), start(second, mth)]
  while (runnable.length > 0) runnable.shift()!()
  return fibers.map((fiber) => Effect.runSync(fiber.unsafePoll()!))
}

it.effect("gives each statement its own values and a read no open transaction, wherever they are preempted", () =>
  Effect.gen(function* () {
    const { exclusively, run, read } = shareConnection(yield* (yield* SqliteClient.SqliteClient).reserve)
    yield* exclusively(run("CREATE TABLE numbers (n)"))
    const select = "SELECT ? + COUNT(*) AS n FROM numbers"
    const steps = [run("BEGIN"), run("INSERT INTO numbers VALUES (?)", [5]), run("SELECT n FROM numbers")]
    const undone = exclusively(
      Effect.zipLeft(
        steps.reduce((a, b) => Effect.zipRight(a, b)),
        run("ROLLBACK")
      )
    )
    const rivals = [
      [read(select, [2]), 2],
      [read("SELECT ? + ? AS n", [1, 2]), 3],
      [undone, 5]
    ]
    for (const [rival, n] of rivals) {
      for (let nth = 1; nth < 10; nth++) {
        for (let mth = 1; mth < 40; mth++) {
          expect(interleaved(read(select, [1]), nth, rival, mth), `${nth}, ${mth}`).toEqual([[{ n: 1 }], [{ n }]])
          expect(interleaved(rival, mth, read(select, [1]), nth), `${mth}, ${nth}`).toEqual([[{ n }], [{ n: 1 }]])
        }
      }
    }
  }).pipe(Effect.scoped, Effect.provide(SqliteClient.layer({ filename: ":memory:" })))
)
