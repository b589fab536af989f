import { type ContextReport, contextReport, type CostReport, costReport } from "@noeta/protocol/capabilities/reports"
import { promptTokens } from "@noeta/protocol/model"
import { count, dollars, plural } from "@noeta/protocol/views/format"
import type { TaskView } from "@noeta/protocol/views/task-view"
import { type ReactNode, useState } from "react"
import { useQuery } from "../client/use-query.ts"
import { percent, shortCount } from "../lib/format.ts"
import { Button } from "../ui/button.tsx"
import { Dialog } from "../ui/dialog.tsx"
import { Facts } from "../ui/facts.tsx"
import { Await } from "../ui/states.tsx"

const Context = ({ window, threshold, total, categories }: ContextReport): ReactNode => (
  <section>
    <h3>
      Context <span>{`${shortCount(total)} of ${shortCount(window)} tokens`}</span>
    </h3>
    <progress max={window} value={total} />
    <Facts
      of={{
        ...Object.fromEntries(categories.map(({ name, tokens }) => [name, count(tokens)])),
        "Compacts at": count(threshold)
      }}
    />
  </section>
)

const Cost = ({ tasks, costUsd, usage, byModel }: CostReport): ReactNode => (
  <section>
    <h3>
      Cost <span>{`${dollars(costUsd)}${tasks > 1 ? `, over ${tasks} tasks` : ""}`}</span>
    </h3>
    <Facts
      of={{
        ...Object.fromEntries(
          byModel.map((spent) => [
            spent.model,
            `${spent.priced ? dollars(spent.costUsd) : "Price unknown"}, ${plural(spent.calls, "call")}`
          ])
        ),
        "Tokens in": count(promptTokens(usage)),
        "Read from the cache": percent(usage.cacheRead ?? 0, promptTokens(usage)),
        "Tokens out": count(usage.output)
      }}
    />
  </section>
)

const UsageDialog = ({ taskId, onClose }: { readonly taskId: string; readonly onClose: () => void }): ReactNode => (
  <Dialog title="Usage" onClose={onClose}>
    <Await loaded={useQuery(contextReport, { taskId })}>{Context}</Await>
    <Await loaded={useQuery(costReport, { taskId })}>{Cost}</Await>
  </Dialog>
)

/** How full the context is and what the tree has cost. It opens the details. */
export const Usage = ({ view, costUsd }: { readonly view: TaskView; readonly costUsd: number }): ReactNode => {
  const [isOpen, setOpen] = useState(false)
  const full = percent(view.contextTokens, view.model?.contextWindow ?? 0)
  return (
    <>
      <Button tone="quiet" className="usage" title="Context and cost" onClick={() => setOpen(true)}>
        <span className="ring" style={{ background: `conic-gradient(var(--accent) ${full}, var(--line-strong) 0)` }} />
        <span className="wide-only">{full} ·</span>
        {view.model?.priced === false ? "Price unknown" : dollars(costUsd)}
      </Button>
      {isOpen && <UsageDialog taskId={view.id} onClose={() => setOpen(false)} />}
    </>
  )
}
