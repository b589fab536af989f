import { weakMemo } from "@noeta/protocol/weak-memo"
import { callPolicyOf, type CallRules } from "./call-rules.ts"
import { type Grants, grants, type Restraints, restraints } from "./command-rules.ts"
import { type PathRules, pathRules } from "./path-rules.ts"
import { type Places, placesOf } from "./places.ts"
import type { Rule } from "./rule.ts"
import type { SourcedRule } from "./sources.ts"
import type { Terms } from "./terms.ts"

/** The rules of one effect. */
export interface RuleSet<Commands> extends CallRules {
  readonly read: PathRules
  readonly write: PathRules
  readonly commands: Commands
  readonly firstCommand: SourcedRule | undefined
}

/** Terms, compiled and indexed. */
export interface Policy extends Terms {
  readonly deny: RuleSet<Restraints>
  readonly ask: RuleSet<Restraints>
  readonly allow: RuleSet<Grants>
  readonly places: Places
}

const ruleSet = <Commands>(
  terms: Terms,
  effect: SourcedRule["effect"],
  compileCommands: (rules: ReadonlyArray<SourcedRule>, home: string) => Commands
): RuleSet<Commands> => {
  const rules = terms.rules.filter((rule) => rule.effect === effect)
  const on = (...kinds: ReadonlyArray<Rule["on"]>): Array<SourcedRule> =>
    rules.filter((rule) => kinds.includes(rule.on))
  const strict = effect !== "allow"
  return {
    ...callPolicyOf(terms)[effect],
    // What may not be read may not be written, and what may be written may be read.
    read: pathRules(strict ? on("read") : on("read", "write"), terms, strict),
    write: pathRules(strict ? on("write", "read") : on("write"), terms, strict),
    commands: compileCommands(on("command"), terms.host.userHome),
    firstCommand: on("command")[0]
  }
}

export const policyOf = weakMemo((terms: Terms): Policy => ({
  ...terms,
  deny: ruleSet(terms, "deny", restraints),
  ask: ruleSet(terms, "ask", restraints),
  allow: ruleSet(terms, "allow", grants),
  places: placesOf(terms)
}))
