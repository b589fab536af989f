import { type PermissionMode, permitsTool } from "@noeta/protocol/task-config"
import type { Access } from "@noeta/runtime/tool"
import { type CallPolicy, hostOf } from "./call-rules.ts"
import { brief, byRule, type Finding, levels } from "./finding.ts"
import type { SourcedRule } from "./sources.ts"

export interface Call {
  readonly tool: string
  readonly access: Access | undefined
  /** The tool says that this call changes nothing. */
  readonly readOnly: boolean
  /** What could only be found out by asking another program. */
  readonly findings?: ReadonlyArray<Finding> | undefined
}

interface Scene {
  readonly policy: CallPolicy
  readonly mode: PermissionMode
}

/** What a call's paths and command need, given the allow rule that names its tool. */
type JudgeParts = (named: SourcedRule | undefined) => ReadonlyArray<Finding>

export type Decision = { readonly rule?: SourcedRule | undefined } & (
  | { readonly type: "allow"; readonly reason?: string | undefined }
  | { readonly type: "deny"; readonly reason: string }
  | {
      readonly type: "ask"
      readonly reason: string
      readonly firm: boolean
      readonly rules?: ReadonlyArray<string> | undefined
    }
)

export const hasPathsOrCommand = (access: Access | undefined): boolean =>
  Boolean(access?.shell || access?.reads?.length || access?.writes?.length)

/** What a call needs that is neither a path nor a command: a page, a named thing, or something that it does not say. */
const judgeRest = ({ tool, access, readOnly }: Call): Finding | undefined => {
  if (access?.url !== undefined) {
    const host = hostOf(access.url)
    return {
      level: "ask",
      changes: !readOnly,
      reason: `It connects to ${brief(host ?? access.url)}`,
      remedy: host && `WebFetch(domain:${host})`
    }
  }
  if (access?.harmless || hasPathsOrCommand(access)) return undefined
  const remedy = access?.subject && !access.subject.includes("*") ? `${tool}(${access.subject})` : tool
  return { level: "ask", changes: !readOnly, reason: `No rule allows ${brief(remedy)}`, remedy }
}

const findingsOf = ({ policy }: Scene, call: Call, judgeParts: JudgeParts): Array<Finding> => {
  const { tool, access } = call
  const denied = policy.deny.findCall(tool, access)
  if (denied) return [byRule(denied, tool)]
  if (!permitsTool(policy.restrictions, tool))
    return [{ level: "deny", reason: `${tool} is not available to this task` }]

  const asked = policy.ask.findCall(tool, access)
  const named = policy.allow.findCall(tool, access)
  const rest = judgeRest(call)
  return [
    ...(asked ? [byRule(asked, tool)] : []),
    ...judgeParts(named),
    ...(call.findings ?? []),
    ...(rest ? [named ? { ...byRule(named), changes: rest.changes } : rest] : [])
  ]
}

const gravest = (findings: ReadonlyArray<Finding>): Finding | undefined =>
  findings.reduce<Finding | undefined>(
    (worst, finding) => (worst && levels.indexOf(worst.level) <= levels.indexOf(finding.level) ? worst : finding),
    undefined
  )

/** Why the call may go ahead without the rule or the approval that it would otherwise need. */
const waiver = ({ policy, mode }: Scene, { level }: Finding, shell: Access["shell"]): string | undefined => {
  if (level === "protected") return undefined
  if (mode === "bypassPermissions") return "bypassPermissions mode"
  if (shell?.sandboxed && policy.trustsSandbox && policy.restrictions.shellMode !== "allowlist") return "sandboxed"
  return level === "edit" && (mode === "acceptEdits" || (mode === "auto" && !shell)) ? `${mode} mode` : undefined
}

/**
 * File tools only propose their changes in a dry run, where a command would really make them. So might a tool that does
 * not say what it touches, and the classifier cannot tell.
 */
const defeatsDryRun = ({ policy, mode }: Scene, { access, readOnly }: Call, open: ReadonlyArray<Finding>): boolean =>
  policy.restrictions.writeMode === "dry_run" &&
  (access?.shell
    ? open.some((finding) => finding.changes || !finding.outside)
    : !access && !readOnly && mode === "auto")

/** What the rules and the mode say of a call. In `dontAsk` and `auto`, an ask is answered later without a person. */
export const decide = (scene: Scene, call: Call, judgeParts: JudgeParts): Decision => {
  const { policy, mode } = scene
  if (mode === "bypassPermissions" && policy.bypassRefusal) return { type: "deny", reason: policy.bypassRefusal }

  const findings = findingsOf(scene, call, judgeParts)
  const worst = gravest(findings)
  if (!worst) return { type: "allow" }
  const { level, reason, rule } = worst
  if (level === "deny") return { type: "deny", reason, rule }
  const change = mode === "plan" && findings.find((finding) => finding.changes)
  if (change) {
    const why = change.level === "granted" ? "" : `. ${change.reason}`
    return { type: "deny", reason: `Plan mode allows only reading, and writing the plan file${why}` }
  }
  if (level === "granted") return { type: "allow", reason, rule }
  if (level === "firm") return { type: "ask", firm: true, reason, rule }

  const open = findings.filter((finding) => finding.level !== "granted")
  const remedies = open.map(({ remedy }) => remedy).filter((remedy) => remedy !== undefined)
  const rules = remedies.length === open.length ? [...new Set(remedies)] : undefined
  if (defeatsDryRun(scene, call, open))
    return { type: "ask", firm: true, rules, reason: `${reason}, and this is a dry run` }
  const waived = waiver(scene, worst, call.access?.shell)
  return waived ? { type: "allow", reason: waived } : { type: "ask", firm: false, rules, reason }
}
