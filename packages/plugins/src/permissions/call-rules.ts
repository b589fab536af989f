import { weakMemo } from "@noeta/protocol/weak-memo"
import type { Access } from "@noeta/runtime/tool"
import type { SourcedRule } from "./sources.ts"
import type { Terms } from "./terms.ts"
import { append, fits } from "./wildcard.ts"

/** The rules of one effect that are about a call as a whole, rather than its paths or its command. */
export interface CallRules {
  /** The rule that names this tool outright, or its kind, its subject or its host. */
  readonly findCall: (tool: string, access: Access | undefined) => SourcedRule | undefined
  /** The rule that names this host, or a domain above it. A rule for every host names none. */
  readonly findHost: (host: string) => SourcedRule | undefined
}

export interface CallPolicy extends Terms {
  readonly deny: CallRules
  readonly ask: CallRules
  readonly allow: CallRules
}

export const hostOf = (url: string): string | undefined =>
  URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, "") || undefined : undefined

const domainOf = (specifier: string): string => {
  const written = specifier.slice("domain:".length).trim()
  const [, wildcard = "", name = ""] = /^(\*\.?)?(.*)$/.exec(written)!
  return wildcard + (hostOf(`https://${name}`) ?? name)
}

/** The tool whose bare name also stands for every other tool that does the same kind of thing. */
const kindOf = (access: Access | undefined): string | undefined => {
  if (access?.shell) return "Bash"
  if (access?.writes?.length) return "Edit"
  if (access?.url !== undefined) return "WebFetch"
  return access?.reads?.length ? "Read" : undefined
}

const callRules = (terms: Terms, effect: SourcedRule["effect"]): CallRules => {
  const rules = terms.rules.filter((rule) => rule.effect === effect)
  const strict = effect !== "allow"
  const fold = (name: string): string => (strict ? name.toLowerCase() : name)
  const byTool = new Map<string, SourcedRule>()
  const byPrefix: Array<{ readonly prefix: string; readonly rule: SourcedRule }> = []
  const byDomain = new Map<string, SourcedRule>()
  const subjects = new Map<string, Array<{ readonly pieces: ReadonlyArray<string>; readonly rule: SourcedRule }>>()
  for (const rule of rules.toReversed()) {
    const { on, specifier } = rule
    const tool = fold(rule.tool)
    if (on === "domain") byDomain.set(domainOf(specifier), rule)
    else if (on === "subject")
      append(subjects, tool, { pieces: specifier.toLowerCase().replace(/ \*$/, "").split("*"), rule })
    else if (on === "tool" && tool.endsWith("*")) byPrefix.push({ prefix: tool.slice(0, -1), rule })
    else if (on === "tool") byTool.set(tool, rule)
  }

  const findHost = (host: string): SourcedRule | undefined => {
    let rule = byDomain.get(host)
    for (let dot = host.indexOf("."); !rule && dot >= 0; dot = host.indexOf(".", dot + 1))
      rule = byDomain.get(`*${host.slice(dot)}`)
    return rule
  }

  const findCall: CallRules["findCall"] = (name, access) => {
    const tool = fold(name)
    const subject = access?.subject?.toLowerCase()
    return (
      byTool.get(tool) ??
      byTool.get(fold(kindOf(access) ?? "")) ??
      byPrefix.find(({ prefix }) => tool.startsWith(prefix))?.rule ??
      (subject === undefined ? undefined : subjects.get(tool)?.find(({ pieces }) => fits(pieces, subject))?.rule) ??
      (access?.url === undefined ? undefined : (findHost(hostOf(access.url) ?? "") ?? byDomain.get("*")))
    )
  }
  return { findCall, findHost }
}

export const callPolicyOf = weakMemo((terms: Terms): CallPolicy => ({
  ...terms,
  deny: callRules(terms, "deny"),
  ask: callRules(terms, "ask"),
  allow: callRules(terms, "allow")
}))
