import { promptTokens } from "@noeta/protocol/model"
import { dollars } from "@noeta/protocol/views/format"
import type { TreeView } from "@noeta/protocol/views/task-view"
import { useVirtualizer } from "@tanstack/react-virtual"
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef } from "react"
import { duration, percent, shortCount } from "../lib/format.ts"
import { isSameStep, type Step } from "./steps.ts"

const rowHeight = 32
const moves: Readonly<Record<string, number>> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 15,
  PageUp: -15,
  End: Infinity,
  Home: -Infinity
}

const Cells = ({ step, agent }: { readonly step: Step; readonly agent: string | undefined }): ReactNode => {
  const { seq, tone, title, summary, at, since, usage, costUsd } = step
  return (
    <>
      <span className="seq">{seq}</span>
      <span className="what">
        <i className={`dot tone-${tone}`} />
        {agent && <span className="badge accent">{agent}</span>}
        <strong className={tone === "other" ? "muted" : ""}>{title}</strong>
        <span className="subject">{summary}</span>
      </span>
      <span>{since !== undefined && duration(at - since)}</span>
      <span className="extra">{usage && `${shortCount(promptTokens(usage))} → ${shortCount(usage.output)}`}</span>
      <span className="extra">{usage && percent(usage.cacheRead ?? 0, promptTokens(usage))}</span>
      <span className="extra">{costUsd !== undefined && dollars(costUsd)}</span>
    </>
  )
}

interface Props {
  readonly rootId: string
  readonly views: TreeView
  readonly steps: ReadonlyArray<Step>
  readonly selected: Step | undefined
  readonly onSelect: (step: Step) => void
}

export const EventList = ({ rootId, views, steps, selected, onSelect }: Props): ReactNode => {
  const scroller = useRef<HTMLDivElement>(null)
  const activeId = useId()
  const rows = useVirtualizer({
    count: steps.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10
  })
  const position = steps.findIndex((step) => isSameStep(step, selected))
  useEffect(() => {
    if (position >= 0) rows.scrollToIndex(position)
  }, [rows, position])

  const onKeyDown = (event: KeyboardEvent): void => {
    const move = moves[event.key]
    const next = move && steps[Math.max(0, Math.min(steps.length - 1, position + move))]
    if (!next) return
    event.preventDefault()
    onSelect(next)
  }

  return (
    <div className="events">
      <div className="event event-head" aria-hidden>
        <span className="seq">#</span>
        <span className="what">Event</span>
        <span>Took</span>
        <span className="extra">Tokens</span>
        <span className="extra">Cached</span>
        <span className="extra">Cost</span>
      </div>
      {steps.length === 0 && <p className="muted no-events">No event matches.</p>}
      <div
        ref={scroller}
        className="scroller"
        role="listbox"
        aria-label="Events"
        aria-activedescendant={position >= 0 ? activeId : undefined}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div className="rows" style={{ height: rows.getTotalSize() }}>
          {rows.getVirtualItems().map(({ index, start }) => {
            const step = steps[index]!
            return (
              <div
                key={index}
                id={index === position ? activeId : undefined}
                className="event"
                role="option"
                aria-selected={index === position}
                style={{ height: rowHeight, transform: `translateY(${start}px)` }}
                onClick={() => onSelect(step)}
              >
                <Cells step={step} agent={step.taskId === rootId ? undefined : views[step.taskId]?.agent} />
              </div>
            )
          })}
        </div>
      </div>
    </div>
  )
}
