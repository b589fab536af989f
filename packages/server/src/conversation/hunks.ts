import type { ToolFinished } from "@noeta/protocol/event"
import { type FileChange, ToolMeta } from "@noeta/protocol/tool-meta"
import * as Schema from "effect/Schema"

export interface Hunk {
  readonly oldStart: number
  readonly oldLines: number
  readonly newStart: number
  readonly newLines: number
  /** Each with its mark: a space, `-` or `+`. */
  readonly lines: ReadonlyArray<string>
}

const isToolMeta = Schema.is(ToolMeta)

export const metaOf = ({ meta }: ToolFinished): ToolMeta => (isToolMeta(meta) ? meta : {})

/** A recorded diff may be cut short, which the parser of the `diff` package refuses. */
export const hunksOf = ({ diff }: FileChange): ReadonlyArray<Hunk> =>
  diff
    .split(/(?<=\n)(?=@@ )/)
    .slice(1)
    .map((hunk) => {
      const [header = "", ...lines] = hunk.split("\n")
      const [oldStart = 0, oldLines = 0, newStart = 0, newLines = 0] = (header.match(/\d+/g) ?? []).map(Number)
      return { oldStart, oldLines, newStart, newLines, lines: lines.filter((line) => /^[ +-]/.test(line)) }
    })
