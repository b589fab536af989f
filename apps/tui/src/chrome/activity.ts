import { cadenceOf } from "@noeta/protocol/capabilities/schedule"
import { textOf } from "@noeta/protocol/message"
import { plural } from "@noeta/protocol/views/format"
import { pendingIn, type TaskView, type TreeView } from "@noeta/protocol/views/task-view"
import type { Wait } from "@noeta/protocol/wait"
import { type Conversation, isWorking, rootOf, type State } from "../state.ts"
import { clockTime, duration } from "../text/format.ts"
import { fit, type Lines, oneLine, under, widthOf, wrap } from "../text/layout.ts"
import { accent, dim, yellow } from "../text/style.ts"
import { toolLabel } from "../transcript/calls.ts"
import { notice } from "../transcript/entries.ts"

export const spinMillis = 100
const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
const maxQueuedShown = 3

const retryIn = (tree: TreeView): TaskView["retry"] => Object.values(tree).find((task) => task.retry)?.retry

const describeWait = (wait: Wait): string | undefined => {
  if (wait.on !== "timer" && wait.on !== "signal") return undefined
  const signal = wait.on === "signal" ? ` for the signal ${oneLine(wait.name)}` : ""
  return `Waiting${signal}${wait.until ? ` until ${clockTime(wait.until)}` : ""}`
}

/** A wait that may take hours. It has no spinner, so nothing is drawn while it lasts. */
const parkedOn = (state: State): string | undefined => {
  const root = rootOf(state)
  const retry = root && retryIn(state.conversation!.tree)
  if (retry?.parked) return `Trying again at ${clockTime(retry.at)}, or on a change of /model`
  if (root?.turnStartedAt === undefined) return undefined
  if (root.waiting?.on === "host") return "Waiting for a host that can run this task"
  if (root.waiting?.on !== "timer" && root.waiting?.on !== "signal") return undefined
  const waits = root.transcript.live.flatMap((entry) => (entry.kind === "call" && entry.wait ? [entry.wait] : []))
  return waits.map(describeWait).find(Boolean)
}

/** What the open turn is waiting for, in a few words. */
const doing = (root: TaskView, { tree, todos }: Conversation, now: number): string => {
  const retry = retryIn(tree)
  if (retry) return yellow(`Retry ${retry.attempt} of ${retry.maxAttempts} in ${duration(retry.at - now)}`)
  if (root.busyWith) return oneLine(root.busyWith)
  if (pendingIn(tree).length > 0) return "Waiting for your answer, once you pause typing"
  const { live } = root.transcript
  const calls = live.flatMap((entry) => (entry.kind === "call" && !entry.result ? [entry] : []))
  const [call] = calls
  const children = calls.flatMap(({ childIds }) => childIds).filter((id) => !tree[id]?.ended)
  if (children.length > 0) return `Waiting for ${plural(children.length, "sub-agent")}`
  if (call)
    return `${{ writing: "Preparing", queued: "Checking" }[call.status as string] ?? "Running"} ${toolLabel(call.name)}`
  if (live.length > 0) return live.at(-1)!.kind === "thinking" ? "Thinking" : "Writing"
  const todo = todos.find(({ status }) => status === "in_progress")
  return todo?.activeForm ? `${oneLine(todo.activeForm)}: waiting for the model` : "Waiting for the model"
}

/** What goes on between turns. It does not move, so an idle UI draws nothing. */
export const background = ({ id, tree, jobs, schedules: [next] }: Conversation): string => {
  const agents = Object.values(tree).filter((task) => task.id !== id && !task.ended).length
  return [
    jobs.length > 0 && `${plural(jobs.length, "job")} running`,
    agents > 0 && `${plural(agents, "sub-agent")} working`,
    next && `next scheduled prompt at ${clockTime(next.nextAt)} (${cadenceOf(next)})`
  ]
    .filter(Boolean)
    .join(" · ")
}

/** Whether the activity line has a spinner, and so has to be drawn as time passes. */
export const isSpinning = (state: State): boolean =>
  state.cards.length === 0 &&
  state.pager === undefined &&
  (state.errand !== undefined || (isWorking(state) && !parkedOn(state)))

export const renderActivity = (state: State, width: number, now: number): Lines => {
  const { conversation, errand, outbox, outage } = state
  const root = rootOf(state)
  const spinning = (label: string, since = now): string => {
    const tail = dim(` · ${duration(now - since)} · esc to stop`)
    const frame = spinner[Math.floor(now / spinMillis) % spinner.length]!
    return `${accent(frame)} ${fit(label, width - 2 - widthOf(tail))}${tail}`
  }
  const status = (): Lines => {
    if (outage) return notice("warning", outage, width)
    if (root?.fault) return notice("error", root.fault, width)
    if (errand) return [spinning(oneLine(errand.label), errand.since)]
    const [parked, retry] = [parkedOn(state), root && retryIn(conversation!.tree)]
    const cause = retry ? under(wrap(dim(oneLine(retry.message)), width - 4).slice(0, 3)) : []
    if (parked) return [`${accent("○")} ${fit(parked, width - 16)}${dim(" · esc to stop")}`, ...cause]
    if (isWorking(state))
      return [spinning(root ? doing(root, conversation!, now) : "Starting", root?.turnStartedAt), ...cause]
    const facts = root && background(conversation!)
    return facts ? [dim(`○ ${oneLine(facts)}`)] : []
  }
  const queued = [
    ...(root?.queued ?? []).flatMap(({ source, content }) => (source ? [] : [textOf(content)])),
    ...outbox.map(({ text }) => text)
  ]
  const label = root?.turnStartedAt === undefined ? "" : "queued: "
  return [...status(), ...queued.slice(-maxQueuedShown).map((text) => dim(`  › ${label}${oneLine(text)}`))]
}
