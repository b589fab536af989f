// Everything that needs the shell parser or the glob library. The plugin loads it at the first call with a path or a command.
import type { PermissionMode } from "@noeta/protocol/task-config"
import * as Eager from "@noeta/runtime/eager"
import type { Access } from "@noeta/runtime/tool"
import { expandHome } from "@noeta/workspace/paths"
import type * as Effect from "effect/Effect"
import { type Call, decide, type Decision } from "./decide.ts"
import { byRule, type Finding, type Scene } from "./finding.ts"
import { judgePatches } from "./judge-patches.ts"
import { concealer, judgePath, targetOf } from "./judge-path.ts"
import { judgeShell } from "./judge-shell.ts"
import { policyOf } from "./policy.ts"
import type { SourcedRule } from "./sources.ts"
import type { Terms } from "./terms.ts"

const judgePaths = (scene: Scene, access: Access, named: SourcedRule | undefined): Array<Finding> => {
  const { cwd, host } = scene.policy
  const judge = (paths: ReadonlyArray<string> = [], how: "read" | "write"): Array<Finding> =>
    paths.flatMap((path) => {
      const finding = judgePath(scene, targetOf(expandHome(path, host.userHome), cwd), how)
      // A rule that names no path lets a tool read anywhere, but write only inside the working directories.
      const covered = named && (finding?.level === "edit" || (finding?.level === "ask" && how === "read"))
      return covered ? [{ ...byRule(named), changes: finding.changes }] : (finding ?? [])
    })
  return [...judge(access.reads, "read"), ...judge(access.writes, "write")]
}

const judgeParts = (scene: Scene, access: Access, named: SourcedRule | undefined): Array<Finding> => {
  // In `auto`, leave to run any command at all would leave the classifier nothing to judge.
  const blanket = scene.mode === "auto" && named?.on === "tool" ? undefined : named
  return [...judgePaths(scene, access, named), ...(access.shell ? judgeShell(scene, access.shell, blanket) : [])]
}

export const judge = (terms: Terms, mode: PermissionMode, planFile: string, call: Call): Decision => {
  const scene = { policy: policyOf(terms), mode, planFile }
  return decide(scene, call, (named) => (call.access ? judgeParts(scene, call.access, named) : []))
}

/** The call, with the files that its git commands would show taken into account. */
export const examine = (terms: Terms, call: Call): Effect.Effect<Call> =>
  Eager.map(judgePatches(policyOf(terms), call.access?.shell), (findings) =>
    findings.length > 0 ? { ...call, findings } : call
  )

export const conceals = (terms: Terms): ((path: string) => boolean) => concealer(policyOf(terms))
