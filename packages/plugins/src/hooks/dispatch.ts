import { Host } from "@noeta/config/host"
import type { ConfigError } from "@noeta/config/settings"
import type { ToolCall } from "@noeta/protocol/message"
import * as Eager from "@noeta/runtime/eager"
import type { Verdict } from "@noeta/runtime/guards"
import type { Hook } from "@noeta/runtime/plugin"
import type { TaskState } from "@noeta/runtime/state"
import { type Task, TurnFailure } from "@noeta/runtime/task"
import type { Access } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { McpServers } from "../mcp/servers.ts"
import type { UserHook } from "./hook.ts"
import type { Occasion } from "./occasion.ts"
import type { Response } from "./output.ts"
import { HookSources } from "./sources.ts"

export interface Remark extends Response {
  readonly event: Occasion["event"]
}

/** What this process remembers of a task that has hooks. None of it needs to survive a crash. */
export interface Session {
  /** Those that applied when the task last ran. Observers look here before they load its state. */
  hooks: ReadonlyArray<UserHook>
  started: boolean
  cwd: string
  model?: string | undefined
  /** A hook asked for the turn to end, at a point where it could not be ended. */
  stop?: string | undefined
  /** What hooks have said that waits for the next model call, as `async` ones do. */
  readonly late: Array<Remark>
  /** By call: the input that hooks put in its place, and what they decided about that input. */
  readonly rewrites: Map<string, { readonly input: unknown; readonly verdict: Verdict | undefined }>
  /** By call: what it touches, for the `if` rules of later events. */
  readonly accesses: Map<string, Access | undefined>
  /** The latest reply's calls. */
  calls: ReadonlyArray<ToolCall>
}

export interface Dispatch {
  readonly sessions: Map<string, Session>
  /** Gives `work` the task's session, unless the task has no hooks at all. */
  readonly withHooks: <A>(task: Task, work: (session: Session) => Hook<A>) => Hook<A | undefined>
  readonly fire: (task: Task, occasion: Occasion) => Hook<Response>
  /** For events that hooks only observe. */
  readonly announce: (state: TaskState, occasion: Occasion) => Effect.Effect<void, ConfigError>
  /** Runs work beside the task. Closing the Layer waits a little for it. */
  readonly detach: (work: Effect.Effect<unknown, unknown>) => Effect.Effect<void>
}

const maxSessions = 10_000
const closingGrace = "10 seconds"

export const matching = (hooks: ReadonlyArray<UserHook>, { event, subject }: Occasion): ReadonlyArray<UserHook> =>
  hooks.filter((hook) => hook.event === event && (subject === undefined || hook.matches(subject)))

export const badSettings = ({ message }: ConfigError): TurnFailure => new TurnFailure({ code: "bad_settings", message })

export const makeDispatch: Effect.Effect<Dispatch, never, Host | HookSources | Scope.Scope> = Effect.gen(function* () {
  const host = yield* Host
  const sources = yield* HookSources
  const mcp = Option.getOrUndefined(yield* Effect.serviceOption(McpServers))
  const sessions = new Map<string, Session>()
  const said = new Set<string>()
  const detached = yield* FiberSet.make()
  let used = false
  yield* Effect.addFinalizer(() =>
    used
      ? FiberSet.awaitEmpty(detached).pipe(Effect.interruptible, Effect.timeout(closingGrace), Effect.ignore)
      : Effect.void
  )
  const detach: Dispatch["detach"] = (work) => {
    used = true
    return Effect.asVoid(FiberSet.run(detached, Effect.interruptible(Effect.ignore(work))))
  }

  const run = (state: TaskState, task: Task | undefined, occasion: Occasion): Effect.Effect<Response, ConfigError> =>
    Effect.flatMap(sources.forTask(state), ({ hooks, project }) => {
      const matched = matching(hooks, occasion)
      if (matched.length === 0) return Effect.succeed({})
      const keep = (late: Effect.Effect<Response>): Effect.Effect<void> =>
        detach(
          Effect.map(late, (response) => sessions.get(state.id)?.late.push({ ...response, event: occasion.event }))
        )
      return Effect.flatMap(
        Effect.promise(() => import("./fire.ts")),
        ({ fire }) => fire({ host, project, state, task, mcp, detach: keep }, occasion, matched)
      )
    })

  const sessionOf = ({ id, config, model }: TaskState, hooks: ReadonlyArray<UserHook>): Session => {
    const session = sessions.get(id) ?? {
      hooks,
      started: false,
      cwd: config.cwd,
      model: model?.id,
      late: [],
      rewrites: new Map(),
      accesses: new Map(),
      calls: []
    }
    session.hooks = hooks
    // The map is kept in order of use, and forgets the oldest.
    sessions.delete(id)
    sessions.set(id, session)
    if (sessions.size > maxSessions) sessions.delete(sessions.keys().next().value!)
    return session
  }

  return {
    sessions,
    detach,
    withHooks: (task, work) =>
      Eager.flatMap(Eager.mapError(sources.forTask(task.state), badSettings), ({ hooks, skipped }) => {
        const rest = hooks.length === 0 ? Eager.nothing : Effect.suspend(() => work(sessionOf(task.state, hooks)))
        if (skipped.length === 0) return rest
        const news = skipped.filter((what) => !said.has(what) && said.add(what))
        return news.length === 0
          ? rest
          : Effect.zipRight(
              Effect.forEach(news, (what) => task.notify("warning", `Skipped ${what}`)),
              rest
            )
      }),
    fire: (task, occasion) => Effect.mapError(run(task.state, task, occasion), badSettings),
    announce: (state, occasion) => Effect.asVoid(run(state, undefined, occasion))
  }
})
