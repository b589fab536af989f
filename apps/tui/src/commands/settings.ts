import { reloadPlugins } from "@noeta/protocol/capabilities/extensions"
import { MemoryFiles } from "@noeta/protocol/capabilities/instructions"
import { listSettings } from "@noeta/protocol/capabilities/settings"
import { type Effort, efforts } from "@noeta/protocol/model"
import { runQuery } from "@noeta/protocol/query"
import { Tasks } from "@noeta/protocol/tasks"
import { plural } from "@noeta/protocol/views/format"
import * as Effect from "effect/Effect"
import { editableScopes } from "../launch.ts"
import { configOf, rootOf } from "../state.ts"
import { shortPath, tokens } from "../text/format.ts"
import { pairs, paragraph } from "../text/layout.ts"
import { bold, dim } from "../text/style.ts"
import { choose, reply, showing, type Ui, warn } from "../ui.ts"
import { type Handler, onlyLocally, refuse } from "./command.ts"

const pathOf = (ui: Ui, path: string): string =>
  shortPath(path, { cwd: configOf(ui.state()).cwd, userHome: ui.launch.desk.userHome })

const pickModel = Effect.fnUntraced(function* (ui: Ui) {
  const models = yield* showing(ui, "Listing the models", (yield* Tasks).models())
  if (models.length === 0) return yield* refuse("No provider lists its models. Name one: /model NAME")
  const names = [configOf(ui.state()).model, rootOf(ui.state())?.model?.id]
  const current = models.findIndex(({ id }) => id === names.find((name) => models.some((one) => one.id === name)))
  const picked = yield* choose(ui, models, {
    title: "Model",
    kind: "search",
    selected: current,
    options: models.map(({ id, provider, contextWindow }, index) => ({
      label: id,
      detail: [provider !== "default" && provider, `${tokens(contextWindow)} context`, index === current && "in use"]
        .filter(Boolean)
        .join(" · ")
    }))
  })
  return picked?.id
})

export const model: Handler = Effect.fnUntraced(function* ({ ui, session, args }) {
  const name = args || (yield* pickModel(ui))
  if (!name) return
  yield* session.configure({ model: name })
  reply(ui, `The model is ${name}, from the next request on.`)
})

const effortDetails: Readonly<Record<Effort, string>> = {
  low: "Fastest and cheapest",
  medium: "For routine work",
  high: "For most coding",
  xhigh: "For long, hard tasks",
  max: "As much thought as it takes"
}

export const effort: Handler = Effect.fnUntraced(function* ({ ui, session, args }) {
  const named = efforts.find((level) => level === args.toLowerCase())
  if (args && !named) return yield* refuse(`The effort is one of ${efforts.join(", ")}.`)
  const options = efforts.map((label) => ({ label, detail: effortDetails[label] }))
  const selected = efforts.indexOf(configOf(ui.state()).effort ?? "high")
  const level = named ?? (yield* choose(ui, efforts, { title: "Effort", options, selected }))
  if (!level) return
  yield* session.configure({ effort: level })
  reply(ui, `The effort is ${level}, from the next request on.`)
})

export const memory: Handler = Effect.fnUntraced(function* ({ ui }) {
  const files = yield* runQuery(MemoryFiles, { cwd: configOf(ui.state()).cwd })
  if (ui.launch.place.kind === "server") {
    const rows = files.filter(({ exists }) => exists).map(({ scope, path }) => [scope, path] as const)
    return reply(ui, rows.length > 0 ? (width) => pairs(rows, width) : "The server has no instruction files here.")
  }
  const file = yield* choose(ui, files, {
    title: "Edit which file?",
    options: files.map(({ path, scope, exists }) => ({
      label: pathOf(ui, path),
      detail: exists ? scope : `${scope}, new`
    }))
  })
  if (!file) return
  yield* ui.terminal.lend(ui.launch.desk.editFile(file.path))
  reply(ui, `Edited ${pathOf(ui, file.path)}. It applies from your next message.`)
})

export const reload: Handler = Effect.fnUntraced(function* ({ ui }) {
  const { plugins, needRestart } = yield* runQuery(reloadPlugins, { cwd: configOf(ui.state()).cwd })
  const loaded = plugins.filter(({ error }) => !error).length
  reply(ui, `Reloaded the settings, the agents and ${plural(loaded, "plugin")}, for the next turn.`)
  for (const { name, error } of plugins) if (error) warn(ui, "error", `${name}: ${error}`)
  if (needRestart.length > 0) warn(ui, "warning", `Restart Noeta to apply the change of ${needRestart.join(", ")}.`)
})

export const config: Handler = Effect.fnUntraced(function* (invocation) {
  const { ui, args } = invocation
  const usage = `/config edit ${editableScopes.join("|")}`
  if (args) {
    const scope = editableScopes.find((name) => args.replace(/\s+/, " ") === `edit ${name}`)
    if (!scope) return yield* refuse(`Use /config, or ${usage}.`)
    const place = yield* onlyLocally(ui, "Editing a settings file")
    yield* ui.terminal.lend(ui.launch.desk.editFile(place.settingsPath(scope)))
    return yield* reload(invocation)
  }
  const files = yield* runQuery(listSettings, { cwd: configOf(ui.state()).cwd })
  const advice = ui.launch.place.kind === "local" ? `To edit one: ${usage}` : "They are edited on the server."
  reply(ui, (width) => [
    ...files.flatMap(({ scope, file, values }) => [
      ...paragraph(`${pathOf(ui, file)} (${scope})`, width, bold),
      ...paragraph(values, width)
    ]),
    ...paragraph(`${files.length === 0 ? "There are no settings files yet. " : ""}${advice}`, width, dim)
  ])
})
