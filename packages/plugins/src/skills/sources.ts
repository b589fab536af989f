import { Host, type HostApi } from "@noeta/config/host"
import type { Project } from "@noeta/config/settings"
import * as Eager from "@noeta/runtime/eager"
import { contribution } from "@noeta/runtime/stacked"
import { isInside, realPath } from "@noeta/workspace/paths"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { join } from "node:path"
import { lineage } from "../instructions/places.ts"
import { type Catalog, scan } from "./scan.ts"
import type { SkillSource } from "./skill.ts"

export interface SkillSourcesApi {
  /** Adds a folder until the scope closes. The caller vouches for it: it needs no trust. */
  readonly register: (source: SkillSource) => Effect.Effect<void, never, Scope.Scope>
  /** Looks at the disk again. It gives the same object while nothing has changed. */
  readonly rescan: (project: Project, cwd: string) => Effect.Effect<Catalog>
  /** The latest scan, at no cost. */
  readonly catalog: (project: Project, cwd: string) => Effect.Effect<Catalog>
}

const under = (kind: SkillSource["kind"], ...parents: ReadonlyArray<string>): ReadonlyArray<SkillSource> =>
  parents.map((parent) => ({ kind, directory: join(parent, kind) }))

/** In order of precedence, with Claude Code's folders last. */
const sourcesFor = (
  host: HostApi,
  project: Project,
  cwd: string,
  added: ReadonlyArray<SkillSource>
): ReadonlyArray<SkillSource> => {
  const { managedDirectory, root, mainRoot, trusted, sources } = project
  const registered = added.filter(({ serves }) => serves?.(project) ?? true)
  if (!managedDirectory && !host.home && !trusted) return registered
  const managed = managedDirectory ? [managedDirectory] : []
  const user = host.home && sources.includes("user") ? [host.home] : []
  const userHome = realPath(host.userHome)
  const folders =
    trusted && sources.includes("project")
      ? [
          ...new Set([
            ...lineage(realPath(cwd))
              .filter((directory) => isInside(root, directory))
              .reverse(),
            mainRoot
          ])
        ].filter((directory) => directory !== userHome)
      : []
  const inFolders = (...names: ReadonlyArray<string>): Array<string> =>
    folders.flatMap((folder) => names.map((name) => join(folder, name)))
  return [
    ...under(
      "skills",
      ...managed,
      ...user,
      ...user.map(() => join(userHome, ".agents")),
      ...inFolders(".noeta", ".agents")
    ),
    ...under("commands", ...managed, ...user, ...inFolders(".noeta")),
    ...registered,
    ...under("skills", ...inFolders(".claude")),
    ...under("commands", ...inFolders(".claude"))
  ]
}

const make = Effect.map(Host, (host): SkillSourcesApi => {
  let added: ReadonlyArray<SkillSource> = []
  let scans = new WeakMap<Project, Map<string, Catalog>>()
  const setAdded = (next: ReadonlyArray<SkillSource>): void => {
    added = next
    scans = new WeakMap()
  }

  const rescan: SkillSourcesApi["rescan"] = (project, cwd) =>
    Effect.suspend(() => {
      const byDirectory = scans.get(project) ?? new Map<string, Catalog>()
      scans.set(project, byDirectory)
      return Eager.map(
        scan(sourcesFor(host, project, cwd, added), byDirectory.get(cwd)),
        (catalog) => (byDirectory.set(cwd, catalog), catalog)
      )
    })

  return {
    register: (source) => {
      const own = { ...source }
      return Effect.acquireRelease(
        Effect.sync(() => setAdded([...added, own])),
        () => Effect.sync(() => setAdded(added.filter((other) => other !== own)))
      )
    },
    rescan,
    catalog: (project, cwd) => {
      const latest = scans.get(project)?.get(cwd)
      return latest ? Effect.succeed(latest) : rescan(project, cwd)
    }
  }
})

/** Where skills and commands come from: the usual folders, and those that plugins and the SDK add. */
export class SkillSources extends Context.Tag("noeta/SkillSources")<SkillSources, SkillSourcesApi>() {
  static readonly layer: Layer.Layer<SkillSources, never, Host> = Layer.effect(SkillSources, make)
}

/** The Layer that adds these folders. */
export const skillFolders = (...folders: ReadonlyArray<SkillSource>): Layer.Layer<never, never, SkillSources> =>
  contribution(Effect.flatMap(SkillSources, (sources) => Effect.forEach(folders, sources.register)))
