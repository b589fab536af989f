import type { Entry } from "@noeta/protocol/views/entry"
import { plural } from "@noeta/protocol/views/format"
import type { Transcript } from "@noeta/protocol/views/transcript"
import * as Chunk from "effect/Chunk"
import type { Frame } from "../terminal/screen.ts"
import { plain } from "../text/layout.ts"
import { advance, type Progress, remainder, unprinted } from "../text/markdown-stream.ts"
import { dim } from "../text/style.ts"
import type { Look } from "./calls.ts"
import { renderEntry } from "./entries.ts"

/** A part of a reply that was printed, wholly or in part, while it streamed. `source` is its text at the time. */
interface HeadStart {
  readonly key: string
  readonly kind: Entry["kind"]
  readonly source: string
  readonly progress: Progress
}

/** How much of a transcript is in the scrollback. */
export interface Printed {
  /** Absent until the task is first shown. */
  readonly settled?: number
  readonly ahead: ReadonlyArray<HeadStart>
}

export const nothingPrinted: Printed = { ahead: [] }

/** A reopened task prints only its end, so that its length does not slow it. */
const maxReprinted = 100

type Streamed = Extract<Entry, { kind: "text" | "thinking" }>

const isStreamed = (entry: Entry): entry is Streamed => entry.kind === "text" || entry.kind === "thinking"

/** What is new for the scrollback, what can still change, and the record of what has then been printed. */
export const printTranscript = (
  before: Printed,
  { settled, live }: Transcript,
  look: Look
): Frame & { next: Printed } => {
  const printed: Array<string> = []
  const print = (lines: ReadonlyArray<string>): void => lines.forEach((line) => printed.push(line))
  const from = before.settled ?? Math.max(0, settled.length - maxReprinted)
  if (before.settled === undefined && from > 0) print(["", dim(`… ${plural(from, "earlier item")} (ctrl+o shows all)`)])

  const unclaimed = new Set(before.ahead)
  /** The whole reply may differ from its fragments, since those can be lost. Then it is printed again. */
  const claim = (entry: Streamed, source: string): HeadStart | undefined => {
    const start = [...unclaimed].find(
      (one) => one.kind === entry.kind && source.startsWith(one.source) && (!entry.streaming || one.key === entry.key)
    )
    if (start) unclaimed.delete(start)
    return start
  }
  const rest = (entry: Entry): ReadonlyArray<string> => {
    if (!isStreamed(entry)) return renderEntry(entry, look)
    const source = plain(entry.text)
    const start = claim(entry, source)
    if (entry.kind === "text") return remainder(source, start?.progress ?? unprinted, look.width)
    return start ? [] : renderEntry({ ...entry, streaming: false }, look)
  }
  for (let index = from; index < settled.length; index++) print(rest(Chunk.unsafeGet(settled, index)))

  // A streaming part is whole once another follows it.
  const ahead: Array<HeadStart> = []
  const changing: Array<ReadonlyArray<string>> = []
  for (const [index, entry] of live.entries()) {
    const isLast = index === live.length - 1
    if (!isStreamed(entry) || changing.length > 0 || (isLast && entry.kind === "thinking")) {
      changing.push(renderEntry(entry, look))
      continue
    }
    // A line feed may yet follow a carriage return, and change how it is shown.
    const source = plain(entry.text.replace(/\r$/, ""))
    const { key, kind } = entry
    if (isLast) {
      const { lines, progress } = advance(source, claim(entry, source)?.progress ?? unprinted, look.width)
      print(lines)
      changing.push(remainder(source, progress, look.width))
      ahead.push({ key, kind, source, progress })
    } else {
      print(rest(entry))
      ahead.push({ key, kind, source, progress: { offset: source.length, parts: 0 } })
    }
  }
  if ([...unclaimed].some(({ kind, progress }) => kind === "text" && progress.offset + progress.parts > 0)) {
    printed.unshift("", dim("… the text above broke off, and does not count"))
  }
  return { printed, live: changing.flat(), next: { settled: settled.length, ahead } }
}
