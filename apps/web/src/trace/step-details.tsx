import { textOf } from "@noeta/protocol/message"
import { promptTokens } from "@noeta/protocol/model"
import { count, dollars } from "@noeta/protocol/views/format"
import type { ReactNode } from "react"
import { CallInput } from "../chat/transcript/call-input.tsx"
import { dateAndTime, duration, json, percent } from "../lib/format.ts"
import { Code } from "../ui/code.tsx"
import { Facts } from "../ui/facts.tsx"
import { Icon } from "../ui/icon.tsx"
import type { Step } from "./steps.ts"

export const StepDetails = ({ step, cwd }: { readonly step: Step; readonly cwd: string }): ReactNode => {
  const { event, at, since, usage, costUsd, call, verdict, prompt, summary } = step
  return (
    <>
      {verdict ? (
        <p className={`notice ${step.tone === "problem" ? "error" : ""}`}>
          <Icon name="shield" />
          <span>{verdict}</span>
        </p>
      ) : (
        <p className="said">{prompt ?? summary}</p>
      )}
      <Facts
        of={{
          When: dateAndTime(at),
          [event.type === "ToolStarted" ? "Waited for approval" : "Took"]: since !== undefined && duration(at - since),
          "Tokens in": usage && count(promptTokens(usage)),
          "Read from the cache":
            usage && `${count(usage.cacheRead ?? 0)} (${percent(usage.cacheRead ?? 0, promptTokens(usage))})`,
          "Written to the cache": usage && count(usage.cacheWrite ?? 0),
          "Tokens out": usage && count(usage.output),
          Cost: costUsd !== undefined && dollars(costUsd),
          Origin: step.isInherited && "Copied by a fork"
        }}
      />
      {call && (
        <>
          <h3>Input</h3>
          <CallInput name={call.name} input={call.input} cwd={cwd} />
        </>
      )}
      {event.type === "ToolFinished" && (
        <>
          <h3>Result</h3>
          <Code text={textOf(event.content)} />
        </>
      )}
      <h3>As recorded</h3>
      <Code text={json(event)} language="json" />
    </>
  )
}
