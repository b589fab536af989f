import type { Tasks } from "@noeta/protocol/tasks"
import { Provider } from "@noeta/runtime/provider"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { check, directoryAt, fields, Text, Texts } from "../check.ts"
import { pollingFeed } from "../client/feed.ts"
import { contractOf } from "../contract.ts"
import { InvalidOptionsError } from "../errors.ts"
import { mountAnswerCheck } from "../extensions/guards.ts"
import { mountSubscribers, notifyQuietly, type Observer } from "../extensions/observers.ts"
import { type AnyProvider, toProviderApi } from "../extensions/provider.ts"
import { hostFields } from "../host.ts"
import { assemble } from "../layer.ts"
import { type AgentSpec, compileAgents } from "../recipe/compile.ts"
import { type Options, ProviderShape } from "../recipe/options.ts"
import { Bridge, type Failure } from "./bridge.ts"
import { type HostConfig, storageFields, storageLayer } from "./storage.ts"

/** Each of the first three wins over its counterpart in the options. */
export interface ClientSettings {
  readonly provider?: AnyProvider | undefined
  readonly workspaceDir?: string | undefined
  readonly model?: string | undefined
  /** With `false`, each task ends with its first turn. */
  readonly multiTurn?: boolean | undefined
  readonly hostConfig?: HostConfig | undefined
  /** The only values that `modelSelector` may have. By default it may have any. */
  readonly allowedModels?: ReadonlyArray<string> | undefined
}

const SettingsShape = fields({
  provider: ProviderShape,
  workspaceDir: Text,
  model: Text,
  multiTurn: Schema.Boolean,
  hostConfig: Schema.Unknown,
  allowedModels: Texts
})
const HostConfigShape = fields({ ...hostFields, ...storageFields })

/** What a `Client` talks to: a runtime in this process, or a server. */
export interface Connection {
  readonly bridge: Bridge<Tasks>
  readonly agents: ReadonlyArray<AgentSpec>
  readonly subscribe: (observer: Observer) => () => void
}

export const remoteConnection = (layer: Layer.Layer<Tasks, Failure>): Connection => {
  const bridge = new Bridge(layer)
  const subscribe: Connection["subscribe"] = (observer) => {
    const subscription = new AbortController()
    const { signal } = subscription
    const feed = pollingFeed((envelope) => signal.aborted || notifyQuietly(() => observer(envelope)))
    const patient = Effect.retry(feed, Schedule.spaced("1 second"))
    notifyQuietly(async () => bridge.run(await bridge.runFirst(patient), signal))
    return () => subscription.abort()
  }
  return { bridge, agents: [], subscribe }
}

/** Checks everything at once, and starts nothing. */
export const embed = (options: Options, settings: ClientSettings): Connection => {
  const agents = compileAgents(options)
  check("settings", SettingsShape, settings)
  const { hostConfig = {}, provider = options.provider, workspaceDir = options.cwd, model = options.model } = settings
  check("hostConfig", HostConfigShape, hostConfig)
  if (!provider) throw new InvalidOptionsError("provider", "give one, in the settings or as options.provider")
  if (!workspaceDir) throw new InvalidOptionsError("workspaceDir", "give one, in the settings or as options.cwd")

  const cwd = directoryAt("workspaceDir", workspaceDir)
  const answer = options.outputSchema && contractOf("options.outputSchema", options.outputSchema)
  const config = { oneShot: settings.multiTurn === false || undefined, outputSchema: answer?.jsonSchema }
  // Only the embedding program's own code makes requests, so it may ask for any mode.
  const allowBypass = hostConfig.allowBypass ?? true
  const host = { ...hostConfig, allowBypass, allowedModels: settings.allowedModels ?? hostConfig.allowedModels }
  const needs = Layer.merge(storageLayer(hostConfig), Layer.succeed(Provider, toProviderApi(provider)))
  const subscribers = new Set<Observer>()
  const publish: Observer = (envelope) => {
    for (const each of subscribers) notifyQuietly(() => each(envelope))
  }
  const plugins = Layer.merge(mountSubscribers(publish), answer ? mountAnswerCheck(answer) : Layer.empty)
  return {
    bridge: new Bridge(
      Layer.provide(assemble({ ...options, cwd, model, host, plugins }, agents, { config, answer }), needs)
    ),
    agents: agents.map(({ spec }) => spec),
    subscribe: (observer) => {
      const own: Observer = (envelope) => observer(envelope)
      subscribers.add(own)
      return () => void subscribers.delete(own)
    }
  }
}
