import { cadenceOf } from "@noeta/protocol/capabilities/schedule"
import type { FileChange } from "@noeta/protocol/tool-meta"
import { dollars } from "@noeta/protocol/views/format"
import { treeCost } from "@noeta/protocol/views/task-view"
import { configOf, rootOf, type State } from "../state.ts"
import { diffCounts, rowsOfDiff, showCounts } from "../text/diff.ts"
import { shortPath, tokens } from "../text/format.ts"
import { fit, type Lines, oneLine, pad, widthOf } from "../text/layout.ts"
import { accent, bold, dim } from "../text/style.ts"
import { contextShare } from "./footer.ts"

const maxPerSection = 5
const barWidth = 12

/** The panel is drawn with every frame, and a file's diffs can be long. */
const knownCounts = new WeakMap<ReadonlyArray<FileChange>, string>()

const countsOf = (changes: ReadonlyArray<FileChange>): string => {
  const counts = knownCounts.get(changes) ?? showCounts(diffCounts(changes.flatMap(({ diff }) => rowsOfDiff(diff))))
  knownCounts.set(changes, counts)
  return counts
}

/** The task at a glance: its size and cost, the files it changed, and what it has running. */
export const renderPanel = (state: State, width: number): Lines => {
  const { title, tree = {}, changes = [], jobs = [], schedules = [], id } = state.conversation ?? {}
  const inner = width - 2
  const row = ([name, value]: readonly [string, string]): string => {
    const room = inner - widthOf(value) - 1
    return `${pad(fit(oneLine(name), room), room)} ${value}`
  }
  const section = (heading: string, rows: ReadonlyArray<readonly [string, string]>): Lines =>
    rows.length === 0 ? [] : ["", dim(`${heading} (${rows.length})`), ...rows.slice(-maxPerSection).map(row)]
  const filled = Math.min(barWidth, Math.ceil((contextShare(state) ?? 0) * barWidth))
  const bar = accent("■".repeat(filled)) + dim("□".repeat(barWidth - filled))
  const { cwd } = configOf(state)
  const agents = Object.values(tree).filter((task) => task.id !== id)
  return [
    bold(fit(oneLine(title ?? "New task"), inner)),
    row(["Context", `${bar} ${tokens(rootOf(state)?.contextTokens ?? 0)}`]),
    row(["Cost", dollars(treeCost(tree))]),
    ...section(
      "Changed files",
      Array.from(changes, ([path, made]) => [shortPath(path, { cwd }), countsOf(made)])
    ),
    ...section(
      "Sub-agents",
      agents.map(({ agent, ended }) => [agent, dim(ended?.status ?? "working")])
    ),
    ...section(
      "Jobs",
      jobs.map(({ command, jobId }) => [command, dim(oneLine(jobId))])
    ),
    ...section(
      "Schedules",
      schedules.map((schedule) => [schedule.prompt, dim(fit(oneLine(cadenceOf(schedule)), 16))])
    )
  ].map((line) => dim("│ ") + line)
}
