import { addUsage, noUsage, promptTokens } from "@noeta/protocol/model"
import { count, dollars } from "@noeta/protocol/views/format"
import { memo, type ReactNode } from "react"
import { duration, percent, shortCount } from "../lib/format.ts"
import { Facts } from "../ui/facts.tsx"
import type { Step } from "./steps.ts"

/** What a tree has done and spent, without what it inherited through a fork. */
export const Totals = memo(({ taskId, steps }: { taskId: string; steps: ReadonlyArray<Step> }): ReactNode => {
  const own = steps.filter(({ isInherited }) => !isInherited)
  const sum = (of: (step: Step) => number | boolean | undefined): number =>
    own.reduce((total, step) => total + Number(of(step) ?? 0), 0)
  const usage = own.reduce((total, step) => (step.usage ? addUsage(total, step.usage) : total), noUsage)
  return (
    <Facts
      className="totals"
      of={{
        "In turns": duration(
          sum((step) => step.event.type === "TurnEnded" && step.taskId === taskId && step.at - (step.since ?? step.at))
        ),
        Requests: count(sum(({ event }) => event.type === "ModelCalled")),
        "Tool calls": count(sum(({ event }) => event.type === "ToolFinished")),
        "Tokens in": shortCount(promptTokens(usage)),
        "Tokens out": shortCount(usage.output),
        "Cache hits": percent(usage.cacheRead ?? 0, promptTokens(usage)),
        Cost: dollars(sum(({ costUsd }) => costUsd)),
        Recoveries: count(sum(({ isRecovery }) => isRecovery))
      }}
    />
  )
})
