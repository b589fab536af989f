import type { HostApi } from "@noeta/config/host"
import type { Project } from "@noeta/config/settings"
import type { MemoryFile } from "@noeta/protocol/capabilities/instructions"
import { realPath } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import { join } from "node:path"
import { loadInstructions } from "../instructions/load.ts"
import { markdownFilesIn, statOf } from "../instructions/text-file.ts"
import { memoryDirectory } from "./directory.ts"

/** Every instruction and memory file of a directory, then the usual places that have none yet. */
export const listFiles = (host: HostApi, project: Project, cwd: string): Effect.Effect<ReadonlyArray<MemoryFile>> =>
  Effect.map(
    loadInstructions({ host, project, cwd: realPath(cwd) }, [], () => Effect.succeed(() => false)),
    ({ files, waiting }) => {
      const memory = memoryDirectory(host, project)
      const found = [
        ...files,
        ...waiting.map(({ place }) => place),
        ...(memory ? markdownFilesIn(memory) : []).map((path) => ({ path, scope: "memory" as const }))
      ]
      const has = (path: string): boolean => found.some((file) => file.path === path)
      // A new NOETA.md would hide the AGENTS.md or CLAUDE.md beside it.
      const rooted = ["AGENTS.md", "CLAUDE.md", ".noeta/NOETA.md", ".claude/CLAUDE.md"].some((name) =>
        has(join(project.root, name))
      )
      const usual = [
        ...(host.home && project.sources.includes("user")
          ? [{ path: join(host.home, "NOETA.md"), scope: "user" as const }]
          : []),
        ...(rooted ? [] : [{ path: join(project.root, "NOETA.md"), scope: "project" as const }])
      ].filter(({ path }) => !has(path))
      return [...found, ...usual].map(({ path, scope }) => ({ path, scope, exists: statOf(path) !== undefined }))
    }
  )
