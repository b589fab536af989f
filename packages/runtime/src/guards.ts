import type { Answer } from "@noeta/protocol/inbox"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { describeCause } from "./describe-cause.ts"
import * as Eager from "./eager.ts"
import { pluginsWith } from "./hooks.ts"
import type { Plugin } from "./plugin.ts"
import type { SpawnRequest, Task } from "./task.ts"
import type { Access, Tool } from "./tool.ts"

export interface ToolAction {
  readonly type: "tool"
  readonly callId: string
  readonly tool: Tool
  /** Already validated. */
  readonly input: unknown
  readonly access: Access | undefined
  /** It was approved, or rewritten by a guard, and is being judged again. Guards with side effects may sit it out. */
  readonly again?: "approved" | "rewritten" | undefined
}

export type Action =
  | ToolAction
  /** `by` is the tool whose call starts the child, if a call does. */
  | ({ readonly type: "spawn"; readonly by?: string | undefined } & SpawnRequest)
  /** A denial sends its reason to the model, and the turn goes on. `refusals` counts such denials in a row. */
  | { readonly type: "finish"; readonly answer: string; readonly refusals: number }

/** Only a tool call can wait for an answer. For other actions, an ask denies. */
export interface Ask {
  readonly type: "ask"
  readonly reason: string
  /** No other guard's `approve` settles it. */
  readonly firm?: boolean | undefined
  /** The allow rules that an "always" answer would remember. */
  readonly rules?: ReadonlyArray<string> | undefined
}

export type Verdict =
  /** No objection. With `approve`, it also settles other guards' asks, unless they are firm. */
  | { readonly type: "allow"; readonly reason?: string | undefined; readonly approve?: boolean | undefined }
  | { readonly type: "deny"; readonly reason: string }
  | Ask
  /** The new input is validated and judged again. */
  | { readonly type: "rewrite"; readonly input: unknown }

/** `input` is what the verdict is about: the input that was given, or what a guard put in its place. */
export type HostVerdict = Exclude<Verdict, { type: "rewrite" }> & { readonly input: unknown }

export interface GuardsApi {
  /** Any denial wins; then the first rewrite; then an ask, a firm one first. */
  readonly judge: (task: Task, action: Action) => Effect.Effect<Verdict>
  /** The first answer that a plugin gives in a person's place. */
  readonly resolve: (task: Task, action: ToolAction, ask: Ask) => Effect.Effect<Answer | undefined>
}

/** Runs one plugin's check, turning its failure into a refusal. */
const failingClosed = <A>(
  name: string,
  check: () => Effect.Effect<A, unknown>,
  refuse: (reason: string) => A
): Effect.Effect<A> =>
  Effect.catchAllCause(Effect.suspend(check), (cause) =>
    Cause.isInterruptedOnly(cause)
      ? Effect.interrupt
      : Effect.succeed(refuse(`The ${name} guard failed: ${describeCause(cause)}`))
  )

type Judged = Exclude<Verdict, { type: "deny" }>

const noObjection: Judged = { type: "allow" }

/** Of verdicts that do not deny, the first of the highest rank wins. */
const rankOf = (verdict: Judged): number => {
  if (verdict.type === "rewrite") return 5
  if (verdict.type === "ask") return verdict.firm ? 4 : 2
  return verdict.approve ? 3 : verdict.reason ? 1 : 0
}

const deny = (reason: string): Verdict => ({ type: "deny", reason })

const stronger = (best: Judged, verdict: Verdict | undefined): Verdict =>
  verdict && (verdict.type === "deny" || rankOf(verdict) > rankOf(best)) ? verdict : best

/** Asks the guards from one on, starting at once, until one denies. */
const judgeFrom = (
  guards: ReadonlyArray<Plugin>,
  task: Task,
  action: Action,
  from: number,
  soFar: Verdict
): Effect.Effect<Verdict> => {
  let best = soFar
  for (let index = from; index < guards.length && best.type !== "deny"; index++) {
    const { name, guard } = guards[index]!
    const check = Eager.begin(() => guard!(task, action))
    if (check === Eager.nothing) continue
    if (Eager.isReady(check)) best = stronger(best, check.value)
    else {
      const before = best
      return Effect.flatMap(
        failingClosed(name, () => check, deny),
        (verdict) => judgeFrom(guards, task, action, index + 1, stronger(before, verdict))
      )
    }
  }
  return Effect.succeed(best)
}

const fromPlugins: GuardsApi = {
  judge: (task, action) => judgeFrom(pluginsWith(task.plugins, "guard"), task, action, 0, noObjection),
  resolve: Effect.fnUntraced(function* (task, action, ask) {
    for (const { name, resolveAsk } of task.plugins) {
      if (!resolveAsk) continue
      const answer = yield* failingClosed(
        name,
        () => resolveAsk(task, action, ask),
        (message): Answer => ({ decision: "deny", message })
      )
      if (answer) return { by: name, ...answer }
    }
    return undefined
  })
}

export class Guards extends Context.Tag("noeta/Guards")<Guards, GuardsApi>() {
  /** The guards that plugins contribute. */
  static readonly layer: Layer.Layer<Guards> = Layer.succeed(Guards, fromPlugins)
}
