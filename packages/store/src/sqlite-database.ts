import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import { SqlError } from "@effect/sql/SqlError"
import { StoreError } from "@noeta/protocol/errors"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { type Database, type Dialect, driverError, explainWith, type Run } from "./database.ts"
import { groupCommit } from "./group-commit.ts"
import { migrate, refuseNewer, storeVersion } from "./migrations.ts"
import { makeNewsroom } from "./news.ts"
import { noticeOtherWriters } from "./other-writers.ts"
import { isBusy, shareConnection } from "./sqlite-connection.ts"

export const dialect: Dialect = {
  now: "(unixepoch('subsec') * 1000)",
  strings: "(SELECT value FROM json_each(?))",
  lock: "",
  lockFree: "",
  rowsPerInsert: 8,
  hasStatistics: false,
  filtersInIndex: true,
  oneMachine: true,
  types: { serial: "INTEGER PRIMARY KEY", id: "TEXT", integer: "INTEGER", time: "INTEGER", bytes: "BLOB" },
  clustered: "WITHOUT ROWID"
}

/** "Noet", in the file's header. */
const applicationId = 0x4e6f6574

const settings = [
  "PRAGMA fullfsync = ON",
  // Always on: a row that moved or shrank before its deletion would leave a copy in the free space.
  "PRAGMA secure_delete = ON",
  "PRAGMA temp_store = MEMORY",
  "PRAGMA cache_size = -2000",
  // The WAL then stops growing sooner, and a flush that need not record a new size is faster.
  "PRAGMA wal_autocheckpoint = 250",
  "PRAGMA journal_size_limit = 8388608"
]

const explain = (store: string, error: SqlError): StoreError => {
  const { code, message } = driverError(error)
  if (/^(SQLITE_FULL|SQLITE_IOERR_(WRITE|SHMSIZE)|ENOSPC|EDQUOT)$/.test(code)) {
    const advice = "The disk is full or refuses writes: free some space and continue. Nothing committed is lost"
    return new StoreError({ reason: "full", message: `cannot write to ${store} (${message}). ${advice}` })
  }
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) {
    const advice = "Restore a backup, salvage it with sqlite3's .recover, or move it aside to start afresh"
    return new StoreError({ reason: "corrupt", message: `${store} is damaged (${message}). ${advice}` })
  }
  const cause = isBusy(error) ? "another process has kept it locked" : message
  return new StoreError({ reason: "unavailable", message: `cannot use ${store}: ${cause}` })
}

/** SQLite gives the WAL the mode of the main file. */
const createPrivately = (path: string): void => {
  const found = statSync(path, { throwIfNoEntry: false })
  if (found?.isDirectory()) throw new Error("it is a directory")
  // Closing any descriptor of a file drops this process's locks on it, so one that exists is never opened here.
  if (found) return found.isFile() && found.size === 0 ? chmodSync(path, 0o600) : undefined
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, "", { flag: "a", mode: 0o600 })
}

/** The driver throws when it cannot open a file or prepare a statement. */
const thrownAsSqlError = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | SqlError, R> =>
  Effect.catchAllDefect(effect, (cause) => new SqlError({ cause }))

export const openSqlite = (path: string): Effect.Effect<Database, StoreError, Scope.Scope> => {
  const store = `the store ${path}`
  const explained = explainWith((error) => explain(store, error))

  return Effect.gen(function* () {
    const isFile = path !== ":memory:"
    if (isFile) yield* Effect.try({ try: () => createPrivately(path), catch: (cause) => new SqlError({ cause }) })
    const client = yield* thrownAsSqlError(
      Layer.build(Layer.orDie(SqliteClient.layer({ filename: path, disableWAL: true })))
    )
    // Statements go straight to the connection, which skips the client's compiler and its span for each.
    const connection = yield* Context.get(client, SqliteClient.SqliteClient).reserve
    const runOnce: Run = (sql) =>
      thrownAsSqlError(Effect.suspend(() => connection.executeUnprepared(sql, [], undefined)))

    const shared = shareConnection(connection)
    const { exclusively, run, read } = shared

    // The driver's own wait for a lock blocks the event loop.
    yield* runOnce("PRAGMA busy_timeout = 2")
    yield* exclusively(prepareFile(runOnce, store))

    const { listen, publish } = makeNewsroom()

    if (isFile) {
      // This number moves only when another connection commits.
      const dataVersion = Effect.map(
        read<{ data_version: number }>("PRAGMA data_version"),
        ([row]) => row!.data_version
      )
      yield* noticeOtherWriters(path, dataVersion, () => publish({ type: "resync" }))
    }

    const truncateWal = Effect.filterOrFail(
      run<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)"),
      ([row]) => !row?.busy,
      () => new SqlError({ cause: { code: "SQLITE_BUSY" } })
    )

    return {
      dialect,
      read: <Row>(sql: string, values?: ReadonlyArray<unknown>) => explained(read<Row>(sql, values)),
      write: groupCommit(shared, publish, (error) => explain(store, error)),
      scrub: Effect.asVoid(explained(exclusively(truncateWal))),
      listen,
      broadcast: publish
    } satisfies Database
  }).pipe(explained)
}

/** Only reads, unless the file is new or old. */
const prepareFile = Effect.fnUntraced(function* (run: Run, store: string) {
  const pragma = (name: string): Effect.Effect<unknown, SqlError> =>
    Effect.map(run<Record<string, unknown>>(`PRAGMA ${name}`), ([row]) => row?.[name])
  const checkedVersion = Effect.gen(function* () {
    const version = (yield* pragma("user_version")) as number
    // In this order, since another process may fill a new file between any two of these reads.
    const used = version > 0 || (yield* pragma("schema_version")) !== 0
    if (used && (yield* pragma("application_id")) !== applicationId) {
      const message = `${store} is a database of another program. Move it aside, or use another store`
      return yield* new StoreError({ reason: "corrupt", message })
    }
    yield* refuseNewer(version, store)
    return version
  })

  const version = yield* checkedVersion
  for (const setting of settings) yield* run(setting)
  yield* run("PRAGMA journal_mode = WAL")
  if (version === storeVersion) return
  yield* run("BEGIN IMMEDIATE")
  yield* Effect.gen(function* () {
    const locked = yield* checkedVersion
    if (locked < storeVersion) {
      yield* migrate(run, dialect, locked)
      yield* run(`PRAGMA application_id = ${applicationId}`)
      yield* run(`PRAGMA user_version = ${storeVersion}`)
    }
    yield* run("COMMIT")
  }).pipe(Effect.onError(() => Effect.ignore(run("ROLLBACK"))))
})
