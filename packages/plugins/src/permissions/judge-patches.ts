import type { Access } from "@noeta/runtime/tool"
import { displayPath, realPath } from "@noeta/workspace/paths"
import { runProcess } from "@noeta/workspace/processes"
import * as Effect from "effect/Effect"
import { resolve } from "node:path"
import { analyse } from "../shell-analysis/analyse.ts"
import { changeDirectory } from "../shell-analysis/directories.ts"
import { patchListing } from "../shell-analysis/git-patches.ts"
import { readGit } from "../shell-analysis/git.ts"
import { hole, programName } from "../shell-analysis/words.ts"
import { byRule, type Finding, mayHide } from "./finding.ts"
import type { Policy } from "./policy.ts"
import { gitMayRunCode } from "./repository.ts"
import type { SourcedRule } from "./sources.ts"

/** It runs no filter or hook, so it is safe in any repository. */
const everyFile = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--full-name", ":/"]

/** What git prints, or `undefined` if it fails, is slow or says too much. */
const git = ({ host }: Policy, cwd: string, args: ReadonlyArray<string>): Effect.Effect<string | undefined> =>
  Effect.match(
    runProcess({
      argv: ["git", "-c", "core.fsmonitor=false", ...args],
      cwd,
      env: { ...host.commandEnv, GIT_OPTIONAL_LOCKS: "0", GIT_ALLOW_PROTOCOL: "none" },
      timeoutMillis: 5000,
      maxOutputBytes: 2 ** 26
    }),
    {
      onFailure: () => undefined,
      // 1 is what `--exit-code` gives for a difference.
      onSuccess: ({ exitCode, stdout, truncated }) => ((exitCode ?? 2) <= 1 && !truncated ? stdout : undefined)
    }
  )

const judgeListing = Effect.fnUntraced(function* (
  policy: Policy,
  rule: SourcedRule,
  directory: string,
  listing: ReadonlyArray<string> | "unknown"
) {
  if (directory === hole) return mayHide(rule, "git would show the changes of an unknown repository")
  const up = yield* git(policy, directory, ["rev-parse", "--show-cdup"])
  if (up === undefined) return undefined
  const root = resolve(realPath(directory), up.trim())
  const canAsk = listing !== "unknown" && !gitMayRunCode(directory, policy.project)
  const exact = canAsk ? yield* git(policy, directory, listing) : undefined
  const names = exact ?? (yield* git(policy, directory, everyFile))
  if (names === undefined) return mayHide(rule, "git did not list its files")

  const paths = [...new Set(names.split("\0"))].flatMap((name) =>
    name.trim() ? [resolve(root, name.trimStart())] : []
  )
  for (const { read } of [policy.deny, policy.ask]) {
    const path = paths.find((each) => read.find(each))
    if (path === undefined) continue
    const [found, shown] = [read.find(path)!, displayPath(path, directory)]
    if (exact === undefined) return mayHide(found, `git may show ${shown}`)
    const finding = byRule(found, `${shown}, which git would show,`)
    return { ...finding, reason: `${finding.reason}. Name other paths, or leave it out with -- ':!path'` }
  }
  return undefined
})

/** `git diff`, `git show` and `git log -p` print files that they do not name. Only git can tell which. */
export const judgePatches = (policy: Policy, shell: Access["shell"]): Effect.Effect<ReadonlyArray<Finding>> => {
  const rule = policy.deny.read.first ?? policy.ask.read.first
  if (!rule || !shell) return Effect.succeed([])
  const { userHome } = policy.host
  let changed = false
  const checks = analyse(shell.command, shell.cwd, userHome).commands.flatMap(({ argv, directories, assignments }) => {
    if (programName(argv[0]) !== "git") return []
    const { readOnly, directories: moves } = readGit(argv.slice(1))
    const listing = patchListing(argv.slice(1))
    // After `git add` or `git checkout` in the same line, it would show something else than it does now.
    const isForeseeable = !changed && assignments.length === 0
    changed ||= !readOnly && !listing
    if (!listing) return []
    return moves
      .reduce((from, to) => changeDirectory(from, to, userHome), directories)
      .map((directory) => judgeListing(policy, rule, directory, isForeseeable ? listing : "unknown"))
  })
  if (checks.length === 0) return Effect.succeed([])
  return Effect.map(Effect.all(checks), (findings) => findings.filter((finding) => finding !== undefined))
}
