import { faults } from "@noeta/testkit/simulation/world"
import * as Fiber from "effect/Fiber"
import * as esbuild from "esbuild"
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setImmediate } from "node:timers/promises"
import { afterAll, describe, expect, it } from "vitest"

const root = join(import.meta.dirname, "../../..")
// Inside the checkout, where the bundles find their libraries.
mkdirSync(join(root, "dist"), { recursive: true })
const folder = mkdtempSync(join(root, "dist/simulation-"))
afterAll(() => rmSync(folder, { recursive: true }))

/** The simulator, bundled with the product's source, in which one piece of text may be replaced. */
const build = async (name, mutation?) => {
  const outfile = join(folder, `${name.replaceAll(" ", "-")}.mjs`)
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter: /^[^./]/ }, ({ path }) => (path.startsWith("@noeta/") ? undefined : { path, external: true }))
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (!mutation || !path.endsWith(mutation.file)) return undefined
      const source = readFileSync(path, "utf8")
      expect(source).toContain(mutation.from)
      return { contents: source.replace(mutation.from, mutation.to), loader: "ts" }
    })
  }
  await esbuild.build({
    entryPoints: [join(root, "packages/testkit/src/simulation/simulate.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    plugins: [{ name: "mutation", setup: (plugin) => void setup(plugin as any) }]
  })
  const { simulate } = await import(outfile)
  // A run never yields, and the test runner wants to hear from its worker.
  return (scenario) => setImmediate().then(() => simulate(scenario))
}

const simulate = await build("real")
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index)

describe("the simulation", () => {
  it("finds no violation, though it meets every fault and every kind of step", { timeout: 600_000 }, async () => {
    const met = new Set()
    for (const seed of range(1, 200)) {
      const { failure, tally } = await simulate({ seed })
      expect(failure).toBeUndefined()
      for (const what of Object.keys(tally)) met.add(what)
    }
    const steps = ["Compacted", "ToolParked", "core/spawned", "core/retrying", "schedule/set", "fork", "deleted"]
    const races = ["Fenced", "Unread", "core/recovered", "recovered call"]
    expect([...faults, ...steps, ...races].filter((what) => !met.has(what))).toEqual([])
  })

  it("finds none with a crash at each boundary of a run in turn", { timeout: 600_000 }, async () => {
    const seed = 1
    const { tally } = await simulate({ seed, crashAt: 0 })
    expect(tally.boundary).toBeGreaterThan(30)
    for (const crashAt of range(1, tally.boundary)) expect((await simulate({ seed, crashAt })).failure).toBeUndefined()
  })

  it("leaves no fiber behind, which would keep the whole run in memory", async () => {
    const before = Fiber.unsafeRoots(undefined).length
    await simulate({ seed: 1, crashAt: 1 })
    expect(Fiber.unsafeRoots(undefined).length).toBeLessThanOrEqual(before)
  })

  it("gives the same run for the same seed, whatever ran before", async () => {
    const fresh = await build("fresh")
    const fingerprints = new Set()
    for (const seed of range(1, 5)) {
      const report = await simulate({ seed })
      expect(await fresh({ seed })).toEqual(report)
      fingerprints.add(report.fingerprint)
    }
    expect(fingerprints.size).toBe(5)
  })
})

it.each([
  {
    without: "the epoch check",
    file: "store/src/commit.ts",
    from: "AND epoch = ? AND owner = ? AND last_seq = ?",
    to: "AND ? IS NOT NULL AND ? IS NOT NULL AND last_seq = ?",
    violation: /invariant 2: epoch \d+ wrote to/
  },
  {
    without: "the intent commit",
    file: "runtime/src/steps/call.ts",
    from: "readOnly ? execute() : Effect.flatMap(run.journal.flush, execute)",
    to: "execute()",
    violation: /invariant 4: .* before its intent was on disk/
  },
  {
    without: "the inbox key",
    file: "store/src/inbox.ts",
    from: 'hash("sha256", key, "buffer")',
    to: 'hash("sha256", crypto.randomUUID(), "buffer")',
    violation: /invariant 3: .* (took a message twice|heard 2 ends)/
  }
])("catches a Noeta without $without, and says how to replay it", async ({ without, violation, ...mutation }) => {
  const mutant = await build(without, mutation)
  let [seed, failure] = [0, undefined]
  while (!failure && seed < 200) ({ failure } = await mutant({ seed: ++seed }))
  expect(failure).toMatch(violation)
  expect(failure).toContain(`npm run simulate -- ${seed} --trace`)
  expect((await mutant({ seed })).failure).toBe(failure)
})
