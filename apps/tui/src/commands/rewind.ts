import {
  RewindPointsQuery,
  type RewindPreview,
  RewindPreviewQuery,
  RewindQuery,
  type RewindResult,
  UndoRewindQuery
} from "@noeta/protocol/capabilities/rewind"
import { runQuery } from "@noeta/protocol/query"
import { plural } from "@noeta/protocol/views/format"
import * as Effect from "effect/Effect"
import { configOf, isWorking } from "../state.ts"
import { ago, shortPath } from "../text/format.ts"
import { type Block, fit, oneLine, pairs, paragraph } from "../text/layout.ts"
import { bold, dim, yellow } from "../text/style.ts"
import { choose, reply, type Ui } from "../ui.ts"
import { type Handler, type Invocation, refuse } from "./command.ts"
import { switchTo } from "./tasks.ts"

const scopes = [
  { scope: "both", label: "The conversation and the code" },
  { scope: "conversation", label: "Only the conversation" },
  { scope: "files", label: "Only the code" }
] as const

const effects =
  (ui: Ui, { files, warnings }: RewindPreview): Block =>
  (width) => [
    ...pairs(
      files.map(({ kind, path }) => [kind === "delete" ? "delete" : "restore", shortPath(path, configOf(ui.state()))]),
      width
    ),
    ...warnings.flatMap((warning) => paragraph(warning, width, yellow))
  ]

const report = Effect.fnUntraced(function* (invocation: Invocation, result: RewindResult, heading: string) {
  const { ui } = invocation
  const { files, dryRun, taskId, warnings } = result
  const advice = invocation.args === "undo" ? "" : " /rewind undo takes it back."
  const summary = `${dryRun ? "Would change" : "Changed"} ${plural(files.length, "file")}.${advice}`
  reply(ui, (width) => [...paragraph(summary, width), ...effects(ui, { files: [], warnings })(width)])
  if (taskId !== ui.state().conversation?.id) yield* switchTo(invocation, taskId, heading)
})

export const rewind: Handler = Effect.fnUntraced(function* (invocation) {
  const { ui, args } = invocation
  const taskId = ui.state().conversation?.id
  if (isWorking(ui.state())) return yield* refuse("A turn is running. Stop it with Esc first.")
  if (taskId && args === "undo") {
    return yield* report(invocation, yield* runQuery(UndoRewindQuery, { taskId }), "Before the rewind")
  }
  const points = taskId ? (yield* runQuery(RewindPointsQuery, { taskId })).toReversed() : []
  if (!taskId || points.length === 0) return reply(ui, "There is no prompt to go back to.")
  const point = yield* choose(ui, points, {
    title: "Rewind to before which prompt?",
    kind: "search",
    options: points.map(({ text, at }) => ({ label: text, detail: ago(Date.now() - at) }))
  })
  if (!point) return

  const preview = yield* runQuery(RewindPreviewQuery, { taskId, to: point.seq })
  const hasFiles = preview.files.length > 0
  const offered = scopes.filter(({ scope }) => hasFiles || scope === "conversation")
  const choice = yield* choose(ui, offered, {
    title: "What should go back?",
    body: (width) => [
      bold(fit(oneLine(point.text), width)),
      ...(hasFiles ? [] : [dim("No file has been edited since.")]),
      ...effects(ui, preview)(width)
    ],
    options: offered
  })
  if (!choice) return
  const result = yield* runQuery(RewindQuery, { taskId, to: point.seq, scope: choice.scope })
  yield* report(invocation, result, "Rewound")
  if (choice.scope !== "files") ui.composer.setText(result.prompt)
})
