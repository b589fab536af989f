import type { InvalidRequest, StoreError, TasksError } from "@noeta/protocol/errors"
import type { Envelope, TaskCreated } from "@noeta/protocol/event"
import type { Answer, MessageItem } from "@noeta/protocol/inbox"
import type { ContentBlock, ToolCall } from "@noeta/protocol/message"
import type { Query } from "@noeta/protocol/query"
import type { CommandInfo, ImageInput } from "@noeta/protocol/requests"
import type { ConfigPatch } from "@noeta/protocol/task-config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { MakeChannel } from "./channel.ts"
import * as Eager from "./eager.ts"
import { pluginsWith } from "./hooks.ts"
import { contribution } from "./stacked.ts"
import type { Action, Ask, ToolAction, Verdict } from "./guards.ts"
import type { ProviderError } from "./provider.ts"
import type { Projection, TaskState } from "./state.ts"
import type { Task, TurnFailure } from "./task.ts"
import type { Access, Tool, ToolResult } from "./tool.ts"

/** A hook that fails, or throws, fails the turn. */
export type Hook<A = void> = Effect.Effect<A, TurnFailure | StoreError>

export interface Command extends CommandInfo {
  /** Gives the prompt that the model gets in the command's place, or output that ends the turn. */
  readonly run: (
    task: Task,
    args: string
  ) => Hook<{ readonly prompt: string | ReadonlyArray<ContentBlock> } | { readonly output: string }>
}

export interface Invoked {
  readonly task: Task
  readonly name: string
}

export interface QueryHandler<Input = any, Output = any> {
  readonly query: Query<Input, Output>
  readonly handle: (input: Input) => Effect.Effect<Output, TasksError>
}

export const serveQuery = <Input, Output>(
  query: Query<Input, Output>,
  handle: (input: Input) => Effect.Effect<Output, TasksError>
): QueryHandler<Input, Output> => ({ query, handle })

/** A task that is about to be created, forked or spawned. */
export type Draft = Pick<TaskCreated, "agent" | "config" | "parent" | "forkedFrom">

/** The one extension mechanism. Every member but the name is optional; they are listed in the order of a task's life. */
export interface Plugin {
  readonly name: string
  /** Hooks run from the lowest order to the highest, then by name. The default is 0. */
  readonly order?: number
  /** Only a task that names it in `restrictions.plugins` runs with it. Hooks that get no task run all the same. */
  readonly optIn?: boolean
  /** Limits it to the tasks of some working directories. Its queries, channel and `onDelete` stay the host's. */
  readonly serves?: (cwd: string) => boolean
  readonly projections?: ReadonlyArray<Projection<any>>

  /** The plugins of a working directory are about to be chosen, so this is the time to register its own. */
  readonly onDirectory?: (cwd: string) => Effect.Effect<void>

  /**
   * Completes or refuses a new task: applies its agent, and records the host's restrictions. `requested` is the part
   * of the config that was asked for, rather than inherited or a default.
   */
  readonly onCreate?: (draft: Draft, requested: ConfigPatch) => Effect.Effect<Draft, InvalidRequest>
  /** Refuses a config that a client asks for, at creation or later. */
  readonly checkConfig?: (patch: ConfigPatch) => Effect.Effect<void, InvalidRequest>
  /** Cleans the text of a message, a command's prompt, a note or the system prompt, before it is stored. */
  readonly redact?: (text: string) => string
  /** Checks an image that a client sends, and may shrink it. */
  readonly checkImage?: (image: ImageInput) => Effect.Effect<ImageInput, InvalidRequest>
  /** Whether a task that names this plugin in `restrictions.plugins` may run here without it. */
  readonly waives?: (name: string, cwd: string) => boolean
  /** Why this host must not run the task, if it must not. */
  readonly refuses?: (state: TaskState) => Effect.Effect<string | undefined>
  /**
   * Does whatever the task's state says is still to be done: announce an ended child, adopt a job, send a reply.
   * It runs when an actor starts, after each input, after each turn and while a call or the turn is parked, so a crash
   * cannot make it miss anything.
   */
  readonly reconcile?: (task: Task) => Hook

  /** `invoked` is there when a task is about to run a command, and absent when they are only listed. */
  readonly commands?: (cwd: string, invoked?: Invoked) => Effect.Effect<ReadonlyArray<Command>>
  /** A message is about to reach the model. Notes made here follow it. Failing keeps it from the model. */
  readonly onPrompt?: (task: Task, message: MessageItem) => Hook
  /** A section of the system prompt. It is recorded, and asked for again only when the config's prompts change. */
  readonly system?: (task: Task) => Hook<string | undefined>
  /** Asked at every step, so it returns the same objects while nothing changes. The first of a name wins. */
  readonly tools?: ReadonlyArray<Tool> | ((task: Task) => Hook<ReadonlyArray<Tool>>)
  /** Its `tools` follow from the config and the turn alone, so they are asked for only when one of those changes. */
  readonly steadyTools?: boolean
  /** Narrows the tools whose schemas the model is sent. The others can still be called. */
  readonly offer?: (task: Task, tools: ReadonlyArray<Tool>) => Hook<ReadonlyArray<Tool>>
  /** Runs before each model call, with the model, system prompt and tools already recorded. */
  readonly beforeModel?: (task: Task) => Hook
  /** A model call failed for good. Returning a value, after changing the request, has it made again. */
  readonly onModelError?: (task: Task, error: ProviderError) => Hook<{ readonly maxOutputTokens?: number } | undefined>

  /** `undefined` abstains. A guard that fails or throws denies. */
  readonly guard?: (task: Task, action: Action) => Effect.Effect<Verdict | undefined, unknown>
  /** What a call that is only described, as in `Skill(pdf)`, would touch, where just this plugin can tell. */
  readonly accessOf?: (
    config: ConfigPatch & { readonly cwd: string },
    tool: string,
    target: string
  ) => Effect.Effect<Access | undefined, { readonly message: string }>
  /** May answer an ask before the task parks for a person. */
  readonly resolveAsk?: (task: Task, action: ToolAction, ask: Ask) => Effect.Effect<Answer | undefined, unknown>
  /** Paths that listings and searches must leave out. */
  readonly conceals?: (task: Task) => Effect.Effect<((absolutePath: string) => boolean) | undefined>
  /** An allowed call that can change something is about to be recorded and run. */
  readonly beforeChange?: (task: Task, action: ToolAction) => Hook
  /** Sees the result of each call that ran, and may change it. `call.input` is the input that ran. */
  readonly afterTool?: (task: Task, call: ToolCall, result: ToolResult) => Hook<ToolResult>

  /** May stop a compaction by failing, or give the summariser more instructions. */
  readonly beforeCompact?: (task: Task, trigger: "auto" | "manual", focus: string) => Hook<string | undefined>
  /** Runs just after a compaction, to note again what the model must not forget. */
  readonly afterCompact?: (task: Task) => Hook

  /** Gets each event that this process commits. It cannot affect the task, even by failing or lagging. */
  readonly observe?: (envelope: Envelope) => Effect.Effect<void, unknown>
  readonly queries?: ReadonlyArray<QueryHandler>
  /** A type of channel, under this plugin's name. */
  readonly channel?: MakeChannel
  /** These tasks were deleted: remove whatever was kept for them outside the store. */
  readonly onDelete?: (taskIds: ReadonlyArray<string>) => Effect.Effect<void>
}

export interface PluginsApi {
  /** In hook order. It is the same array until a plugin is added or removed. */
  readonly all: () => ReadonlyArray<Plugin>
  /** Adds the plugin until the scope closes. Running tasks see the change at their next turn. */
  readonly register: (plugin: Plugin) => Effect.Effect<void, never, Scope.Scope>
}

/** The plugins that serve a working directory, once its own have been registered. */
export const pluginsAt = (registry: PluginsApi, cwd: string): Effect.Effect<ReadonlyArray<Plugin>> =>
  Effect.suspend(() => enter(registry, cwd))

const enter = Eager.fn(function* (registry: PluginsApi, cwd: string) {
  for (const { onDirectory } of pluginsWith(registry.all(), "onDirectory")) yield* onDirectory!(cwd)
  const all = registry.all()
  const isServing = ({ serves }: Plugin): boolean => serves?.(cwd) ?? true
  return pluginsWith(all, "serves").every(isServing) ? all : all.filter(isServing)
})

/** Those of the registered plugins that serve a task. Its row is read only if that can make a difference. */
export const pluginsServing = <E>(
  registry: PluginsApi,
  row: Effect.Effect<{ readonly cwd: string }, E>
): Effect.Effect<ReadonlyArray<Plugin>, E> =>
  pluginsWith(registry.all(), "serves").length > 0
    ? Effect.flatMap(row, ({ cwd }) => pluginsAt(registry, cwd))
    : Effect.succeed(registry.all())

/** Of the plugins that serve a task, those that it runs with. */
export const pluginsFor = (all: ReadonlyArray<Plugin>, { config }: TaskState): ReadonlyArray<Plugin> => {
  const joins = ({ name, optIn }: Plugin): boolean => !optIn || config.restrictions?.plugins?.includes(name) === true
  return pluginsWith(all, "optIn").every(joins) ? all : all.filter(joins)
}

const inHookOrder = (a: Plugin, b: Plugin): number => (a.order ?? 0) - (b.order ?? 0) || (a.name < b.name ? -1 : 1)

export class Plugins extends Context.Tag("noeta/Plugins")<Plugins, PluginsApi>() {
  /** An empty registry. */
  static readonly layer: Layer.Layer<Plugins> = Layer.sync(Plugins, () => {
    let all: ReadonlyArray<Plugin> = []
    return {
      all: () => all,
      register: (plugin) =>
        Effect.acquireRelease(
          Effect.sync(() => void (all = [...all, plugin].toSorted(inHookOrder))),
          () => Effect.sync(() => void (all = all.filter((other) => other !== plugin)))
        )
    }
  })
}

/** The Layer that contributes a plugin. Whatever `make` requires, the Layer requires. */
export const pluginLayer = <E = never, R = never>(
  make: Plugin | Effect.Effect<Plugin, E, R>
): Layer.Layer<never, E, Plugins | Exclude<R, Scope.Scope>> =>
  contribution(
    Effect.flatMap(Effect.isEffect(make) ? make : Effect.succeed(make), (plugin) =>
      Effect.flatMap(Plugins, (plugins) => plugins.register(plugin))
    )
  )
