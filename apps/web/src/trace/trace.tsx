import { plural } from "@noeta/protocol/views/format"
import { type ReactNode, useMemo, useState } from "react"
import type { Tree } from "../client/tree.ts"
import { SearchField } from "../ui/search-field.tsx"
import { Segments } from "../ui/segments.tsx"
import { EventList } from "./event-list.tsx"
import { Inspector } from "./inspector.tsx"
import { inOrder, lanesOf } from "./lanes.ts"
import type { Step } from "./steps.ts"
import { Timeline } from "./timeline.tsx"
import { Totals } from "./totals.tsx"

const filters = {
  Steps: ({ tone, event }) => tone !== "other" || /Ended$|^Compacted$/.test(event.type),
  Model: ({ tone }) => tone === "model" || tone === "prompt",
  Tools: ({ call }) => call !== undefined,
  Problems: ({ tone }) => tone === "problem",
  All: () => true
} satisfies Record<string, (step: Step) => boolean>

type Filter = keyof typeof filters

export const Trace = ({ tree }: { readonly tree: Tree }): ReactNode => {
  const { taskId, views, logs } = tree
  const [selected, select] = useState<Step>()
  const [filter, setFilter] = useState<Filter>("Steps")
  const [search, setSearch] = useState("")
  const [only, setOnly] = useState<string>()
  // Streamed text changes the views many times a second, and the steps not at all.
  const lanes = useMemo(() => lanesOf(taskId, logs), [taskId, logs])
  const steps = useMemo(() => inOrder(lanes), [lanes])
  const listed = useMemo(() => {
    const wanted = search.trim().toLowerCase()
    const holds = ({ title, summary }: Step): boolean => !wanted || `${title} ${summary}`.toLowerCase().includes(wanted)
    return steps.filter((step) => (only ?? step.taskId) === step.taskId && filters[filter](step) && holds(step))
  }, [steps, only, filter, search])

  return (
    <div className="trace">
      <Totals taskId={taskId} steps={steps} />
      <Timeline lanes={lanes} steps={steps} selected={selected} only={only} onSelect={select} onOnly={setOnly} />
      <div className="beside">
        <div className="trace-events">
          <div className="panel-bar">
            <Segments
              label="Kind of event"
              value={filter}
              options={Object.keys(filters) as Array<Filter>}
              onChange={setFilter}
            />
            <SearchField label="Filter" value={search} onChange={setSearch} />
            <span className="muted wide-only">{plural(listed.length, "event")}</span>
          </div>
          <EventList rootId={taskId} views={views} steps={listed} selected={selected} onSelect={select} />
        </div>
        {selected && <Inspector tree={tree} step={selected} onClose={() => select(undefined)} />}
      </div>
    </div>
  )
}
