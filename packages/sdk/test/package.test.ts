import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { isBuiltin } from "node:module"
import { basename, join } from "node:path"
import { promisify } from "node:util"
import { checkout, makeSandbox, runNoeta, type Sandbox } from "@noeta/testkit/command"
import { codeBlocks } from "@noeta/testkit/docs"
import { afterAll, beforeAll, describe, expect, it } from "vitest"

const minutes = 60_000
/** Bundled libraries try these, and do without them. */
const optionalAccelerators = ["bufferutil", "msgpackr-extract", "pg-native", "utf-8-validate"]
const manifestOf = (directory: string) => JSON.parse(fs.readFileSync(join(directory, "package.json"), "utf8"))
const manifest = manifestOf(checkout)
const filesIn = (directory: string) => fs.readdirSync(directory, { recursive: true, encoding: "utf8" })

const run = async (cwd: string, env: NodeJS.ProcessEnv, command: string, ...args: Array<string>) => {
  const running = promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 })
  return (await running.catch((error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)))).stdout
}

/** Install scripts run, but better-sqlite3's finds the checkout's binary as a prebuild, and so compiles nothing. */
const npm = async ({ root, cwd }: Sandbox, ...args: Array<string>) => {
  const sqlite = join(checkout, "node_modules/better-sqlite3")
  const { platform, arch, versions } = process
  const prebuild = `better-sqlite3-v${manifestOf(sqlite).version}-node-v${versions.modules}-${platform}-${arch}.tar.gz`
  await run(sqlite, process.env, "tar", "czf", join(root, prebuild), "build/Release/better_sqlite3.node")
  // The registry and its cache are this machine's; what `npm test` says about the checkout is not wanted.
  const own = Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_local_prefix|package_|lifecycle_)/.test(name)
  )
  const env = { ...Object.fromEntries(own), npm_config_better_sqlite3_local_prebuilds: root }
  return run(cwd, { ...env, npm_config_prefer_offline: "true", npm_config_audit: "false" }, "npm", ...args)
}

const expectHello = async (project: Sandbox) => {
  const command = join(project.cwd, "node_modules/.bin/noeta")
  const finished = await runNoeta(project, ["-p", "hello", "--model", "stub"], { command })
  expect(finished).toMatchObject({ code: 0, stdout: expect.stringContaining("offline stub") })
}

describe("the packed tarball, in a new project", () => {
  let project: Sandbox
  const node = (...args: Array<string>) => run(project.cwd, project.env, process.execPath, ...args)
  const installed = (path: string) => join(project.cwd, "node_modules/noeta", path)
  const pages = ["sdk", "effect"].map((page) => ({ page, blocks: codeBlocks(`docs/${page}.md`, "ts") }))

  beforeAll(async () => {
    project = makeSandbox({ "package.json": '{ "name": "consumer", "private": true, "type": "module" }' })
    await run(checkout, process.env, process.execPath, "scripts/build.mjs", "--if-stale")
    const [{ filename }] = JSON.parse(await npm(project, "pack", checkout, "--ignore-scripts", "--json"))
    const pinned = (name: string) => `${name}@${manifest.devDependencies[name] ?? manifest.dependencies[name]}`
    const own = ["effect", "zod", "@types/node", "@effect/platform", "@effect/platform-node"].map(pinned)
    await npm(project, "install", `./${filename}`, ...own)

    for (const source of ["examples", "packages/sdk/test/fixtures"]) {
      fs.cpSync(join(checkout, source), join(project.cwd, "src"), { recursive: true })
    }
    for (const { page, blocks } of pages) project.write(`src/docs-${page}.ts`, blocks.join("\n"))
    const compilerOptions = {
      strict: true,
      module: "nodenext",
      target: "es2022",
      lib: ["esnext", "dom"],
      types: ["node"]
    }
    project.write(
      "tsconfig.json",
      JSON.stringify({ compilerOptions: { ...compilerOptions, rootDir: "src", outDir: "out" } })
    )
    // This also checks the package's own declarations, and the type tests among the fixtures.
    await run(project.cwd, project.env, join(checkout, "node_modules/.bin/tsc"), "-p", ".")
  }, 10 * minutes)
  afterAll(() => project?.remove())

  it("runs the examples, and leaves the home directory alone", async () => {
    const expected: Record<string, RegExp> = {
      "first-agent": /called Read\n.*consumer/s,
      "custom-tool": /^6 words/,
      approval: /^waiting for approval/,
      "fan-out": /tides.*comets.*glaciers.*All three/s,
      "custom-policy": /^There are no migrations/,
      "platform-service": /^{"inStock":true}/
    }
    const names = filesIn(join(checkout, "examples")).map((file) => basename(file, ".ts"))
    expect(names.sort()).toEqual(Object.keys(expected).sort())
    await Promise.all(names.map(async (name) => expect(await node(`out/${name}.js`)).toMatch(expected[name])))
    expect(await node("out/approval.js")).toBe("The refund is on its way.\n")
    expect([filesIn(project.home), filesIn(project.env.TMPDIR)]).toEqual([[".gitconfig"], []])
  })

  it("runs the manual's code, which prints what its comments say", async () => {
    for (const { page, blocks } of pages) {
      const promised = [...blocks.join("\n").matchAll(/\/\/ → (.*)/g)].map(([, line]) => `${line}\n`)
      expect(await node(`out/docs-${page}.js`)).toBe(promised.join(""))
    }
  })

  it("runs the README's code", async () => {
    project.write("README.md", "A line to find\n")
    expect(await node("--input-type=module", "-e", codeBlocks("README.md", "js")[0])).toContain("A line to find")
  })

  it("runs the store suite under another test runner", async () => {
    expect(await node("--test-reporter=tap", "out/store-suite.js")).toMatch(/^# pass [1-9]\d+\n# fail 0$/m)
  })

  it("has one copy of effect, and a manual that names every export", async () => {
    expect((await npm(project, "ls", "effect", "--all", "--parseable")).trim().split("\n")).toHaveLength(1)
    const manual = ["sdk", "effect"].map((page) => fs.readFileSync(installed(`docs/${page}.md`), "utf8")).join("\n")
    const list =
      'for (const entry of ["", "/effect", "/testing"]) console.log(...Object.keys(await import(`noeta${entry}`)))'
    const names = (await node("--input-type=module", "-e", list)).trim().split(/\s+/)
    expect(names.filter((name) => !new RegExp(`\\b${name}\\b`).test(manual))).toEqual([])
  })

  it("depends on exactly the packages that it loads", () => {
    const code = filesIn(installed("dist"))
      .filter((file) => /^(lib|types|cli).*\.(c?js|d\.ts)$/.test(file))
      .map((file) => fs.readFileSync(installed(`dist/${file}`), "utf8"))
      .join("\n")
    const loading =
      /(?:(?<!`)(?:require|import)\(|^import |^(?:import|export|}).* from |^} from )"((?:@[\w-]+\/)?[\w-][\w.-]*)[/"]/gm
    const loaded = new Set([...code.matchAll(loading)].map(([, name]) => name).filter((name) => !isBuiltin(name)))
    const declared = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })
    expect([...loaded].filter((name) => ![...declared, ...optionalAccelerators].includes(name))).toEqual([])
    // A few are loaded through a `require` of another name.
    const isNamed = (name: string) => new RegExp(`[[,(] ?["\`]${name}["/]`).test(code)
    expect(declared.filter((name) => !loaded.has(name) && !isNamed(name))).toEqual([])
  })

  it("runs the command", () => expectHello(project))

  // Last, and in the same project, so that the dependencies are installed only once.
  it("is replaced by an install from a git URL, which builds itself", { timeout: 10 * minutes }, async (test) => {
    const source = makeSandbox()
    test.onTestFinished(() => source.remove())
    const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    const tracked = (await run(checkout, process.env, "git", ...listing)).split("\0")
    for (const file of tracked.filter((name) => name && fs.existsSync(join(checkout, name)))) {
      fs.cpSync(join(checkout, file), join(source.cwd, file))
    }
    source.git("add", "-A")
    source.git("commit", "-qm", "The working tree")
    fs.rmSync(installed("dist"), { recursive: true })
    await npm(project, "install", `noeta@git+file://${source.cwd}`)
    await expectHello(project)
  })
})
