import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import { hashOf, readBytes } from "@noeta/workspace/files"
import { realPath } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

/** The model has seen these contents. Each entry is a short hash of a real path, then one of its content. */
const Seen = recordKind("files/seen", Schema.Array(Schema.String))

const keyLength = 12
const contentLength = 20
const bucketCount = 64
const bucketSize = 64

const keyOf = (path: string): string => hashOf(path).slice(0, keyLength)
const bucketOf = (entry: string): number => Number.parseInt(entry.slice(0, 2), 16) % bucketCount

/** A hash table with the newest entry first in each bucket, so an update copies little and the oldest drop out. */
export const seenFiles: Projection<ReadonlyArray<ReadonlyArray<string>>> = {
  name: "files/seen",
  version: 1,
  initial: Array.from({ length: bucketCount }, () => []),
  reads: ["Recorded"],
  reduce: (buckets, { event }) =>
    Seen.match(event)?.reduce((table, entry) => {
      const [index, key] = [bucketOf(entry), entry.slice(0, keyLength)]
      return table.with(index, [entry, ...table[index]!.filter((other) => !other.startsWith(key))].slice(0, bucketSize))
    }, buckets) ?? buckets
}

export interface FileVersion {
  /** A real path. */
  readonly path: string
  readonly hash: string
}

/** Lets the model change these files, for as long as they keep these contents. */
export const markSeen = (task: Task, files: ReadonlyArray<FileVersion>): Effect.Effect<void> =>
  task.record(Seen.make(files.map(({ path, hash }) => keyOf(path) + hash.slice(0, contentLength))))

export const freshnessOf = (task: Task, { path, hash }: FileVersion): "fresh" | "stale" | "unread" => {
  const key = keyOf(path)
  const entry = task.read(seenFiles)[bucketOf(key)]!.find((each) => each.startsWith(key))
  return entry === undefined ? "unread" : hash.startsWith(entry.slice(keyLength)) ? "fresh" : "stale"
}

/** A plain `cat` whose output is the whole of its files counts as reading them. */
export const countCatAsRead = (task: Task, command: string, cwd: string, output: string): Effect.Effect<void> => {
  if (!/^cat( [\w./][\w./-]*)+$/.test(command)) return Effect.void
  const paths = command
    .split(" ")
    .slice(1)
    .map((path) => realPath(path, cwd))
  return Effect.forEach(paths, (path) => readBytes(path)).pipe(
    Effect.flatMap((contents) =>
      contents.join("") === output
        ? markSeen(
            task,
            paths.map((path, index) => ({ path, hash: hashOf(contents[index] ?? "") }))
          )
        : Effect.void
    ),
    Effect.ignore
  )
}
