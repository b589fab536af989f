import { plural } from "@noeta/protocol/views/format"
import { type CSSProperties, type ReactNode, useState } from "react"
import { inWrittenOrder } from "../lib/format.ts"
import { Button } from "./button.tsx"
import type { DiffLine } from "./diff-lines.ts"
import { Icon } from "./icon.tsx"

const foldAfter = 40
const signs = { added: "+", removed: "−", same: " ", note: " " }

const hangOf = (line: string): CSSProperties =>
  ({ "--hang": `${Math.min(12, line.length - line.trimStart().length) + 2}ch` }) as CSSProperties

interface Props {
  readonly path: string
  readonly lines: ReadonlyArray<DiffLine>
  readonly badge?: string | undefined
}

export const Diff = ({ path, lines, badge }: Props): ReactNode => {
  const [isWhole, setWhole] = useState(false)
  const shown = isWhole ? lines : lines.slice(0, foldAfter)
  const total = (kind: DiffLine["kind"]): number => lines.filter((line) => line.kind === kind).length
  return (
    <figure className="diff">
      <figcaption>
        <Icon name="file" />
        <span className="path">{inWrittenOrder(path)}</span>
        {badge && <span className="badge warning">{badge}</span>}
        <span className="plus">+{total("added")}</span>
        <span className="minus">−{total("removed")}</span>
      </figcaption>
      <div className="diff-lines">
        {shown.map(({ kind, number, text }, index) => (
          <div key={index} className={kind}>
            <span className="number">{number}</span>
            <span className="sign">{signs[kind]}</span>
            <span className="line" style={hangOf(text)}>
              {inWrittenOrder(text)}
            </span>
          </div>
        ))}
      </div>
      {shown.length < lines.length && (
        <Button tone="quiet" onClick={() => setWhole(true)}>
          Show {plural(lines.length - shown.length, "more line")}
        </Button>
      )}
    </figure>
  )
}
