import * as Schema from "effect/Schema"
import { Effort, JsonObject } from "./model.ts"

const { optional } = Schema
const Strings = Schema.Array(Schema.String)

export const permissionModes = ["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"] as const
export const PermissionMode = Schema.Literal(...permissionModes)
export type PermissionMode = typeof PermissionMode.Type

/** Each list runs from the strictest value to the most lenient. */
export const writeModes = ["dry_run", "apply"] as const
export const shellModes = ["off", "allowlist", "rules"] as const
const outsidePathModes = ["refuse", "ask"] as const

/** Limits that travel with a task and pass to its children. They can only be tightened. */
export const Restrictions = Schema.Struct({
  deny: optional(Strings),
  ask: optional(Strings),
  /** When present, only these tools exist for the task. A trailing `*` matches any ending. */
  tools: optional(Strings),
  removedTools: optional(Strings),
  writeMode: optional(Schema.Literal(...writeModes)),
  shellMode: optional(Schema.Literal(...shellModes)),
  outsidePaths: optional(Schema.Literal(...outsidePathModes)),
  /** Sandbox settings that must all be honoured. */
  sandboxes: optional(Schema.Array(JsonObject)),
  /** Plugins that a host must have in order to run the task. */
  plugins: optional(Strings)
})
export type Restrictions = typeof Restrictions.Type

/** Lifetime limits for a whole task tree. */
export const Budget = Schema.Struct({
  maxCostUsd: optional(Schema.NonNegative),
  maxSteps: optional(Schema.NonNegativeInt),
  maxToolCalls: optional(Schema.NonNegativeInt),
  maxSubtasks: optional(Schema.NonNegativeInt),
  maxDepth: optional(Schema.NonNegativeInt)
})
export type Budget = typeof Budget.Type

/** Any part of a task's config: what a client asks for at creation, or changes later. `null` clears a value. */
export const ConfigPatch = Schema.Struct({
  cwd: optional(Schema.String),
  model: optional(Schema.String),
  effort: optional(Schema.NullOr(Effort)),
  thinking: optional(Schema.Literal("adaptive", "disabled")),
  permissionMode: optional(PermissionMode),
  /** The task ends with its first turn. Otherwise it waits for the next message. */
  oneShot: optional(Schema.Boolean),
  /** Nobody can answer, so whatever would ask is refused. `headless` lasts until a person takes the task up. */
  unattended: optional(Schema.Union(Schema.Boolean, Schema.Literal("headless"))),
  /** The most model calls in one turn. */
  maxTurns: optional(Schema.NullOr(Schema.Positive)),
  budget: optional(Schema.NullOr(Budget)),
  outputSchema: optional(Schema.NullOr(JsonObject)),
  systemPrompt: optional(Schema.NullOr(Schema.String)),
  appendSystemPrompt: optional(Schema.NullOr(Schema.String)),
  timezone: optional(Schema.String),
  /** Allow rules. */
  allow: optional(Strings),
  additionalDirectories: optional(Strings),
  /** The MCP servers that the task may use; all of them when absent. */
  enabledMcp: optional(Schema.NullOr(Strings)),
  restrictions: optional(Restrictions),
  /** Settings that belong to one plugin, under its name. A patch replaces only the names that it holds. */
  extensions: optional(JsonObject)
})
export type ConfigPatch = typeof ConfigPatch.Type

/** Clears what a headless run leaves in a task's config, and a person has no use for. */
export const attended: ConfigPatch = { unattended: false, maxTurns: null, budget: null, outputSchema: null }

export const TaskConfig = Schema.Struct({ ...ConfigPatch.fields, cwd: Schema.String, model: Schema.String })
export type TaskConfig = typeof TaskConfig.Type

const matchesName = (pattern: string, name: string): boolean =>
  pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : pattern === name

const isListed = (patterns: ReadonlyArray<string>, name: string): boolean =>
  patterns.some((pattern) => matchesName(pattern, name))

export const permitsTool = ({ tools, removedTools }: Restrictions = {}, name: string): boolean =>
  (!tools || isListed(tools, name)) && !(removedTools && isListed(removedTools, name))

const stricter = <A>(order: ReadonlyArray<A>, a: A | undefined, b: A | undefined): A | undefined =>
  order.find((value) => value === a || value === b)

const union = <A>(a: ReadonlyArray<A> | undefined, b: ReadonlyArray<A> | undefined): ReadonlyArray<A> | undefined =>
  a && b ? [...new Map([...a, ...b].map((value) => [JSON.stringify(value), value])).values()] : (a ?? b)

const covered = (names: ReadonlyArray<string>, by: ReadonlyArray<string>): Array<string> =>
  names.filter((name) => isListed(by, name))

const defined = <A extends object>(value: A): A => {
  const kept = {} as A
  for (const key of Object.keys(value) as Array<keyof A>) if (value[key] !== undefined) kept[key] = value[key]
  return kept
}

/** The restrictions that honour both `a` and `b`. */
export const tighten = (a: Restrictions = {}, b: Restrictions = {}): Restrictions =>
  defined({
    deny: union(a.deny, b.deny),
    ask: union(a.ask, b.ask),
    tools: a.tools && b.tools ? union(covered(a.tools, b.tools), covered(b.tools, a.tools)) : (a.tools ?? b.tools),
    removedTools: union(a.removedTools, b.removedTools),
    writeMode: stricter(writeModes, a.writeMode, b.writeMode),
    shellMode: stricter(shellModes, a.shellMode, b.shellMode),
    outsidePaths: stricter(outsidePathModes, a.outsidePaths, b.outsidePaths),
    sandboxes: union(a.sandboxes, b.sandboxes),
    plugins: union(a.plugins, b.plugins)
  })

/** Applies a patch. Its fields replace the config's, except that restrictions tighten and extensions merge. */
export const patchConfig = <Config extends ConfigPatch>(config: Config, patch: ConfigPatch = {}): Config => ({
  ...config,
  ...defined(patch),
  ...(patch.restrictions && { restrictions: tighten(config.restrictions, patch.restrictions) }),
  ...(patch.extensions && { extensions: { ...config.extensions, ...patch.extensions } })
})
