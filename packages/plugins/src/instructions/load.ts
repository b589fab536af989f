import { field, parseFrontmatter } from "@noeta/config/frontmatter"
import type { InstructionScope } from "@noeta/protocol/capabilities/instructions"
import { expandHome, isInside, realPath } from "@noeta/workspace/paths"
import * as Effect from "effect/Effect"
import { dirname, relative, resolve } from "node:path"
import { referencesIn } from "../mentions/references.ts"
import { lineage, openingPlaces, type Place, placesIn, type Site } from "./places.ts"
import { matcherFor } from "./rule-paths.ts"
import { digestOf, readTextFile, type Skip, statOf } from "./text-file.ts"

const maxFileBytes = 128 * 1024
const maxTotalCharacters = 512 * 1024
const maxImportDepth = 4

export interface InstructionFile {
  readonly path: string
  readonly scope: InstructionScope
  readonly text: string
  readonly digest: string
}

export interface Instructions {
  readonly files: ReadonlyArray<InstructionFile>
  /** Rules with `paths` that no touched file matches. */
  readonly waiting: ReadonlyArray<{ readonly place: Place; readonly matcher: Effect.Effect<(path: string) => boolean> }>
  /** The directories whose files were looked for. */
  readonly searched: ReadonlySet<string>
  readonly problems: ReadonlyArray<string>
}

/** The directories between the workspace's root and a touched file. */
export const directoriesAbove = (path: string, { project }: Site): ReadonlyArray<string> =>
  lineage(dirname(path)).filter(
    (directory) =>
      isInside(project.root, directory) && !/(^|\/)(node_modules|\.git)(\/|$)/.test(relative(project.root, directory))
  )

/** Where there are instructions, and what was met in looking for them. */
interface Search extends Pick<Instructions, "searched" | "problems"> {
  readonly places: ReadonlyArray<Place>
}

type Concealed = () => Effect.Effect<(path: string) => boolean>

const skipInto =
  (problems: Array<string>): Skip =>
  (path, reason) =>
    void problems.push(`${path} was skipped: ${reason}`)

const search = (site: Site, touched: ReadonlyArray<string>): Search => {
  const problems: Array<string> = []
  const skip = skipInto(problems)
  const searched = new Set(lineage(site.cwd))
  const places = [...openingPlaces(site, skip)]
  for (const directory of touched.flatMap((path) => directoriesAbove(path, site))) {
    if (!searched.has(directory)) places.push(...placesIn(directory, site, skip))
    searched.add(directory)
  }
  return { places, searched, problems }
}

const readAll = Effect.fnUntraced(function* (
  site: Site,
  touched: ReadonlyArray<string>,
  concealed: Concealed,
  found: Search
) {
  const files: Array<InstructionFile> = []
  const waiting: Array<Instructions["waiting"][number]> = []
  const problems = [...found.problems]
  const loaded = new Set<string>()
  let room = maxTotalCharacters
  const skip = skipInto(problems)

  const read = Effect.fnUntraced(function* ({ path, boundary }: Place, imported: boolean) {
    const real = realPath(path)
    if (loaded.has(real)) return undefined
    if (boundary && !isInside(boundary, real)) return void skip(path, `it leads outside ${boundary}`)
    // Only an import or a link can name another file, so the usual start does without the permission rules.
    if (boundary && (imported || real !== path) && [path, real].some(yield* concealed())) {
      return void skip(path, "a rule denies reading it")
    }
    const file = readTextFile(real, maxFileBytes, skip)
    if (!file?.cut) return file?.text
    problems.push(`${path} was cut at ${maxFileBytes / 1024} KB`)
    return `${file.text}\n[The file goes on. Read it for the rest.]`
  })

  const add: (place: Place, text: string, depth: number) => Effect.Effect<void> = Effect.fnUntraced(
    function* (place, text, depth) {
      const { path, scope, boundary } = place
      const real = realPath(path)
      loaded.add(real)
      if (text === "") return
      if (text.length > room) return skip(path, `all instructions together may take ${maxTotalCharacters / 1024} KB`)
      room -= text.length
      files.push({ path, scope, text, digest: digestOf(text) })
      for (const spellings of referencesIn(text)) {
        const target = spellings
          .map((written) => resolve(dirname(real), expandHome(written, site.host.userHome)))
          .find((candidate) => statOf(candidate)?.isFile())
        if (!target || loaded.has(realPath(target))) continue
        const imported: Place = { path: target, scope, boundary }
        if (depth === maxImportDepth) skip(target, `imports nest at most ${maxImportDepth} deep`)
        else {
          const content = yield* read(imported, true)
          if (content !== undefined) yield* add(imported, content.trim(), depth + 1)
        }
      }
    }
  )

  for (const place of found.places) {
    const text = yield* read(place, false)
    if (text === undefined) continue
    if (place.patternsFrom === undefined) {
      yield* add(place, text.trim(), 0)
      continue
    }
    const rule = yield* parseFrontmatter(text)
    problems.push(...rule.problems.map((problem) => `${place.path}: ${problem}`))
    const paths = field(rule.fields, "paths")
    const matcher = paths ? yield* Effect.cached(matcherFor(place.patternsFrom, paths)) : undefined
    // Until a file is touched, the pattern library is not even loaded.
    const matches = matcher && touched.length > 0 ? yield* matcher : () => false
    if (matcher && !touched.some(matches)) waiting.push({ place, matcher })
    else yield* add(place, rule.body, 0)
  }
  return { files, waiting, searched: found.searched, problems }
})

/** Everything that applies in `site` once the files at `touched`, which are real paths, have been worked on. Run it at once. */
export const loadInstructions = (
  site: Site,
  touched: ReadonlyArray<string>,
  concealed: Concealed
): Effect.Effect<Instructions> => {
  const found = search(site, touched)
  const { places, searched, problems } = found
  return places.length === 0
    ? Effect.succeed({ files: [], waiting: [], searched, problems })
    : readAll(site, touched, concealed, found)
}
