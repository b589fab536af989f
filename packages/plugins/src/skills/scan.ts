import { parseFrontmatter } from "@noeta/config/frontmatter"
import * as Eager from "@noeta/runtime/eager"
import * as Effect from "effect/Effect"
import type { Stats } from "node:fs"
import { basename, relative, sep } from "node:path"
import { entriesOf, markdownFilesIn, readTextFile, type Skip, statOf } from "../instructions/text-file.ts"
import { type Skill, skillOf, type SkillSource } from "./skill.ts"

const maxFileBytes = 256 * 1024
const noSubstitutions = {}

/** One file's reading, which holds for as long as its stamp does. */
interface Reading {
  readonly stamp: string
  readonly skill: Skill | undefined
  readonly problems: ReadonlyArray<string>
}

export interface Catalog {
  /** By name, in lower case. */
  readonly skills: ReadonlyMap<string, Skill>
  readonly problems: ReadonlyArray<string>
  readonly readings: ReadonlyMap<string, Reading>
}

interface Found {
  readonly name: string
  readonly path: string
  readonly directory: string | undefined
  readonly stats: Stats | undefined
}

const skillsIn = (folder: string, skip: Skip): ReadonlyArray<Found> =>
  entriesOf(folder, skip).flatMap((entry) => {
    const { name } = entry
    const directory = folder + sep + name
    if (entry.isFile()) {
      if (/^(?!readme\.).*\.md$/i.test(name)) skip(directory, "a skill is a folder that holds a SKILL.md")
      return []
    }
    const usual = `${directory}${sep}SKILL.md`
    const stats = statOf(usual, skip)
    if (stats) return [{ name, path: usual, directory, stats }]
    const other = entriesOf(directory).find((file) => file.name.toLowerCase() === "skill.md")
    if (!other) skip(directory, "it has no SKILL.md")
    const path = directory + sep + other?.name
    return other ? [{ name, path, directory, stats: statOf(path, skip) }] : []
  })

/** A plugin's manifest may name one skill's folder, as well as a folder of them. */
const pluginSkillsIn = (folder: string, skip: Skip): ReadonlyArray<Found> => {
  const path = `${folder}${sep}SKILL.md`
  const stats = statOf(path, skip)
  return stats ? [{ name: basename(folder), path, directory: folder, stats }] : skillsIn(folder, skip)
}

const commandsIn = (folder: string, skip: Skip): ReadonlyArray<Found> =>
  markdownFilesIn(folder, skip).map((path) => ({
    name: (relative(folder, path) || basename(path)).slice(0, -".md".length).replaceAll(sep, ":"),
    path,
    directory: undefined,
    stats: statOf(path, skip)
  }))

const read = (
  place: Parameters<typeof skillOf>[0],
  stats: Stats | undefined,
  stamp: string
): Effect.Effect<Reading> => {
  const { path } = place
  let refusal = "it is not a regular file"
  const file = readTextFile(path, maxFileBytes, (_, reason) => (refusal = reason), stats)
  const skipped = (reason: string): Reading => ({
    stamp,
    skill: undefined,
    problems: [`${path} was skipped: ${reason}`]
  })
  if (!file || file.cut) return Effect.succeed(skipped(file ? `it is over ${maxFileBytes / 1024} KB` : refusal))
  return Effect.map(parseFrontmatter(file.text), (markdown) => {
    if (markdown.body === "") return skipped("it has no instructions")
    const problems = [...markdown.problems]
    const skill = skillOf(place, markdown, (problem) => problems.push(problem))
    return { stamp, skill, problems: problems.map((problem) => `${path}: ${problem}`) }
  })
}

/** The first of a name wins. Only changed files are read again, and with no change the result is `earlier` itself. */
export const scan: (sources: ReadonlyArray<SkillSource>, earlier: Catalog | undefined) => Effect.Effect<Catalog> =
  Eager.fn(function* (sources, earlier) {
    const skills = new Map<string, Skill>()
    const readings = new Map<string, Reading>()
    const problems: Array<string> = []
    const skip: Skip = (path, reason) => void problems.push(`${path} was skipped: ${reason}`)
    let changed = false

    for (const { kind, directory: folder, plugin, substitutions = noSubstitutions } of sources) {
      const find = kind === "commands" ? commandsIn : plugin ? pluginSkillsIn : skillsIn
      for (const { path, directory, stats, ...found } of find(folder, skip)) {
        const name = `${plugin ? `${plugin}:` : ""}${found.name}`.replace(/\s+/g, "-")
        const key = `${name} ${path}`
        const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`
        let reading = earlier?.readings.get(key)
        if (reading?.stamp !== stamp) {
          reading = yield* read({ name, path, directory, substitutions }, stats, stamp)
          changed = true
        }
        readings.set(key, reading)
        problems.push(...reading.problems)
        const { skill } = reading
        if (!skill) continue
        const winner = skills.get(name.toLowerCase())
        if (!winner) skills.set(name.toLowerCase(), skill)
        else if (winner.body !== skill.body) skip(path, `${winner.path} has the same name`)
      }
    }
    const same = !changed && earlier?.readings.size === readings.size && earlier.problems.join() === problems.join()
    return same ? earlier : { skills, problems, readings }
  })
