import { requestReport } from "@noeta/protocol/capabilities/reports"
import { count, plural } from "@noeta/protocol/views/format"
import { type ReactNode, useState } from "react"
import { useQuery } from "../client/use-query.ts"
import { json } from "../lib/format.ts"
import { Code } from "../ui/code.tsx"
import { replacementLines } from "../ui/diff-lines.ts"
import { Diff } from "../ui/diff.tsx"
import { Icon } from "../ui/icon.tsx"
import { Segments } from "../ui/segments.tsx"
import { Await, Problem } from "../ui/states.tsx"
import { requestChanges } from "./request-changes.ts"

const Changes = ({ before, after }: { readonly before: string; readonly after: string }): ReactNode => {
  const changes = requestChanges(before, after)
  if (changes.length === 0) return <p className="muted">It is the same as the request before.</p>
  return changes.map(({ field, kept, removed, added }) => (
    <Diff
      key={field}
      path={kept > 0 ? `${field}, after ${count(kept)} unchanged` : field}
      lines={replacementLines(removed.map(json).join("\n"), added.map(json).join("\n"))}
      badge={removed.length > 0 ? "Replaced" : undefined}
    />
  ))
}

const forms = ["What changed", "Whole request", "Exact bytes"] as const

/** The task's `n`th request, rebuilt from the log. */
export const RequestView = ({ taskId, n }: { readonly taskId: string; readonly n: number }): ReactNode => {
  const offered = n > 1 ? forms : forms.slice(1)
  const [chosen, setChosen] = useState<(typeof forms)[number]>("What changed")
  const form = offered.includes(chosen) ? chosen : "Whole request"
  const request = useQuery(requestReport, { taskId, n })
  const previous = useQuery(requestReport, form === "What changed" ? { taskId, n: n - 1 } : undefined)
  return (
    <Await loaded={request}>
      {({ body, matches }) => (
        <>
          {matches ? (
            <p className="notice success">
              <Icon name="done" />
              <span>
                Request #{n} is {plural(new Blob([body]).size, "byte")}. It has the digest that was recorded when it was
                sent.
              </span>
            </p>
          ) : (
            <Problem>Request #{n}, as rebuilt, does not have the digest that was recorded.</Problem>
          )}
          <Segments label="Form" value={form} options={offered} onChange={setChosen} />
          {form === "What changed" && (
            <Await loaded={previous}>{(before) => <Changes before={before.body} after={body} />}</Await>
          )}
          {form === "Whole request" && <Code text={json(JSON.parse(body))} language="json" />}
          {form === "Exact bytes" && <Code text={body} />}
        </>
      )}
    </Await>
  )
}
