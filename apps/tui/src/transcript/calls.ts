import { textOf } from "@noeta/protocol/message"
import { clip } from "@noeta/protocol/text"
import type { FileChange, ToolMeta } from "@noeta/protocol/tool-meta"
import { callSubject } from "@noeta/protocol/views/call-summary"
import type { CallEntry, Entry } from "@noeta/protocol/views/entry"
import { plural } from "@noeta/protocol/views/format"
import type { TaskView, TreeView } from "@noeta/protocol/views/task-view"
import * as Chunk from "effect/Chunk"
import { diffCounts, renderDiff, rowsOfDiff, showCounts } from "../text/diff.ts"
import { duration, shortPath, tokens } from "../text/format.ts"
import { fit, hang, type Lines, oneLine, paragraph, plain, under, wrap } from "../text/layout.ts"
import { accent, bold, dim, green, red, type Style, yellow } from "../text/style.ts"

export interface Look {
  readonly width: number
  readonly expanded: boolean
  readonly cwd: string
  readonly tree: TreeView
}

const foldedRows = { output: 4, diff: 24, steps: 3 }

export const cut = (): string => dim("… (ctrl+o to expand)")
const more = (count: number): string => dim(`… ${plural(count, "more line")} (ctrl+o to expand)`)

const labels = new Map([
  ["AskUserQuestion", "Question"],
  ["ExitPlanMode", "Plan"]
])

/** `mcp__github__search` reads `github · search`. */
export const toolLabel = (name: string): string => labels.get(name) ?? oneLine(name.replace(/^mcp__(.+?)__/, "$1 · "))

export const entriesOf = ({ transcript }: TaskView): ReadonlyArray<Entry> => [
  ...Chunk.toReadonlyArray(transcript.settled),
  ...transcript.live
]

const markOf = ({ status, result }: CallEntry): string => {
  if (result) return result.denied ? yellow("✗") : result.isError ? red("✗") : green("●")
  return status === "running" || status === "waiting" ? accent("○") : dim("○")
}

const headline = (call: CallEntry, { width, expanded, cwd }: Look): Lines => {
  const { command } = (call.input ?? {}) as { command?: unknown }
  const firstLine = (text: string): string => oneLine(text.trim().replace(/\n.*/s, " …"))
  const subject =
    typeof command === "string" ? (expanded ? plain : firstLine)(command) : oneLine(callSubject(call.input, cwd))
  const text = `${bold(toolLabel(call.name))} ${subject}`.trimEnd()
  return hang(`${markOf(call)} `, expanded ? wrap(text, width - 2) : [fit(text, width - 2)])
}

/** A progress bar rewrites its line, so only its latest state counts. */
export const lastStates = (text: string): string =>
  text
    .split("\n")
    .map((line) => line.split("\r").findLast((state) => state.trim()) ?? "")
    .join("\n")

/** Output, whole or as its first rows. `fromEnd` keeps the last ones, where a command's verdict is. */
export const output = (text: string, { width, expanded }: Look, style: Style, fromEnd = false): Lines => {
  if (expanded) return paragraph(text.trimEnd(), width, style)
  const lines = text.trimEnd().replace(/^\n+/, "").split(/\r?\n/)
  if (lines.length === 1) {
    const rows = paragraph(clip(lines[0]!, width * (foldedRows.output + 1)), width, style)
    return rows.length > foldedRows.output ? [...rows.slice(0, foldedRows.output), cut()] : rows
  }
  const hidden = lines.length > foldedRows.output + 1 ? lines.length - foldedRows.output : 0
  const kept = fromEnd ? lines.slice(hidden) : lines.slice(0, lines.length - hidden)
  const rows = kept.map((line) => style(fit(plain(clip(line, width * 2)), width)))
  return hidden === 0 ? rows : fromEnd ? [more(hidden), ...rows] : [...rows, more(hidden)]
}

const change = ({ path, kind, diff, applied }: FileChange, { width, expanded, cwd }: Look): Lines => {
  const rows = rowsOfDiff(diff)
  const shown = kind === "delete" && !expanded ? [] : rows.slice(0, expanded ? undefined : foldedRows.diff)
  const verb = applied ? { create: "Created", update: "Updated", delete: "Deleted" }[kind] : `Would ${kind}`
  return [
    fit(`${dim(`${verb} ${oneLine(shortPath(path, { cwd }))}`)} ${showCounts(diffCounts(rows))}`, width),
    ...renderDiff(shown, path, width),
    ...(shown.length > 0 && shown.length < rows.length ? [more(rows.length - shown.length)] : [])
  ]
}

/** A sub-agent's latest steps, and a line on all of its work. */
const subAgent = (child: TaskView, parent: CallEntry, look: Look): Lines => {
  const calls = entriesOf(child).filter((entry) => entry.kind === "call")
  const steps = look.expanded
    ? calls.flatMap((call) => renderCall(call, look))
    : (parent.result ? [] : calls.slice(-foldedRows.steps)).flatMap((call) => [
        ...headline(call, look),
        ...(call.result ? [] : under(subAgents(call, { ...look, width: look.width - 4 })))
      ])
  const facts = [
    `${oneLine(child.agent)}: ${child.ended?.status ?? (parent.result ? "in the background" : "working")}`,
    plural(calls.length, "tool call"),
    child.contextTokens > 0 && `${tokens(child.contextTokens)} tokens`,
    child.ended && parent.startedAt && parent.finishedAt && duration(parent.finishedAt - parent.startedAt)
  ]
  return [fit(dim(facts.filter(Boolean).join(" · ")), look.width), ...steps]
}

const subAgents = (call: CallEntry, look: Look): Lines =>
  call.childIds.flatMap((id) => (look.tree[id] ? subAgent(look.tree[id], call, look) : []))

const linesIn = (text: string): number => text.trimEnd().split("\n").length

/** Results that are written for the model, and the few words that tell a person as much. */
const summaries: Readonly<Record<string, (text: string, meta: Record<string, unknown>) => string | undefined>> = {
  Read: (text) => {
    const numbered = text.match(/^ *\d+\t/gm)?.length
    return numbered ? `Read ${plural(numbered, "line")}` : undefined
  },
  Bash: (_, { jobId }) => (jobId ? `Running in the background, as ${jobId}` : undefined),
  WebFetch: (text) => `Received ${plural(linesIn(text), "line")}`,
  Skill: () => "Loaded",
  ToolSearch: () => "Loaded",

  ExitPlanMode: (_, { mode }) => (mode ? "Plan approved" : "Still planning"),
  AskUserQuestion: (_, { answers }) =>
    answers
      ? Object.entries(answers)
          .map(([question, answer]) => `${question} → ${[answer].flat().join(", ")}`)
          .join("\n")
      : undefined
}

const outcome = (call: CallEntry, look: Look): Lines => {
  const { result } = call
  const children = subAgents(call, look)
  if (!result) {
    return call.output ? output(lastStates(call.output), look, dim, true) : children
  }
  const meta = (result.meta ?? {}) as ToolMeta
  const isCommand = meta.exitCode !== undefined
  const whole = textOf(result.content) || (result.content.length > 0 ? plural(result.content.length, "image") : "Done")
  const text = isCommand && !look.expanded ? lastStates(whole) : whole
  const recovered = meta.recovered ? [dim("Recovered after a restart")] : []
  if (Array.isArray(meta.changes) && !result.isError)
    return [...recovered, ...meta.changes.flatMap((one) => change(one, look))]
  if (result.isError) return [...recovered, ...output(text, look, result.denied ? yellow : red, isCommand)]
  if (children.length > 0 && !look.expanded) return children
  const summary = look.expanded || !Object.hasOwn(summaries, call.name) ? undefined : summaries[call.name]!(text, meta)
  return [...children, ...recovered, ...output(summary ?? text, look, dim, isCommand)]
}

export const renderCall = (call: CallEntry, look: Look): Lines => [
  ...headline(call, look),
  ...under(outcome(call, { ...look, width: look.width - 4 }))
]
