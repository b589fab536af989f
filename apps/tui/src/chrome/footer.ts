import type { PermissionMode } from "@noeta/protocol/task-config"
import { dollars } from "@noeta/protocol/views/format"
import { treeCost } from "@noeta/protocol/views/task-view"
import { configOf, rootOf, type State } from "../state.ts"
import { shortPath } from "../text/format.ts"
import { type Lines, oneLine, pad, widthOf } from "../text/layout.ts"
import { accent, blue, dim, green, magenta, red, type Style, yellow } from "../text/style.ts"

const modeLabels: Readonly<Record<PermissionMode, readonly [string, Style]>> = {
  default: ["ask first", blue],
  acceptEdits: ["accept edits", magenta],
  plan: ["plan mode", accent],
  auto: ["auto mode", green],
  dontAsk: ["never ask", yellow],
  bypassPermissions: ["bypass permissions", red]
}

/** The share of the context window in use, once a reply has told. */
export const contextShare = (state: State): number | undefined => {
  const root = rootOf(state)
  return root?.model && root.contextTokens > 0 ? root.contextTokens / root.model.contextWindow : undefined
}

export const modelLabel = (state: State): string => {
  const { model = "the server's model", effort } = configOf(state)
  return oneLine(effort ? `${model} (${effort})` : model)
}

/** What does not fit is left out, the least important first. */
export const renderFooter = (state: State, width: number, userHome: string | undefined): string => {
  const { permissionMode = "default", cwd } = configOf(state)
  const [label, style] = modeLabels[permissionMode]
  const share = contextShare(state)
  const cost = treeCost(state.conversation?.tree ?? {})
  const mode = style(`▸ ${label}`)
  const [model, directory] = [dim(modelLabel(state)), dim(oneLine(shortPath(cwd, { userHome })))]
  const usage = [
    ...(share === undefined ? [] : [(share > 0.75 ? yellow : dim)(`${Math.round(share * 100) || "<1"}% context`)]),
    ...(cost > 0 ? [dim(dollars(cost))] : [])
  ]
  const left = state.hint ? yellow(state.hint) : mode
  const folder = dim(oneLine(cwd.slice(cwd.lastIndexOf("/") + 1) || cwd))
  const helpful = state.hint ? left : `${mode}${dim(" · ? for shortcuts")}`
  const layouts: ReadonlyArray<readonly [string, Lines]> = [
    [helpful, [model, ...usage, directory]],
    [helpful, [model, ...usage, folder]],
    [left, [model, ...usage, folder]],
    [left, [model, ...usage]],
    [left, usage]
  ]
  for (const [start, facts] of layouts) {
    const end = facts.join(dim(" · "))
    if (widthOf(start) + widthOf(end) + 6 <= width) return `  ${pad(start, width - 3 - widthOf(end))}${end}`
  }
  return `  ${left}`
}
