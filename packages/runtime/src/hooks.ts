import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { describeCause } from "./describe-cause.ts"
import { begin, isReady, map } from "./eager.ts"
import type { Hook, Plugin } from "./plugin.ts"
import { type Task, TurnFailure } from "./task.ts"

const blame = (name: string, defect: unknown): TurnFailure =>
  new TurnFailure({ code: "plugin_error", message: `${name}: ${describeCause(Cause.die(defect))}` })

const blaming = <A>(name: string, result: Hook<A>): Hook<A> =>
  isReady(result) ? result : Effect.catchAllDefect(result, (defect) => blame(name, defect))

/** Runs a plugin's code, at once, so that a defect in it fails the turn, by name, and not the actor. */
export const runHook = <A>(name: string, hook: () => Hook<A>): Hook<A> => blaming(name, begin(hook))

const holders = new WeakMap<ReadonlyArray<Plugin>, Map<keyof Plugin, ReadonlyArray<Plugin>>>()

/** The plugins that have this hook, in order. */
export const pluginsWith = (plugins: ReadonlyArray<Plugin>, key: keyof Plugin): ReadonlyArray<Plugin> => {
  const known = holders.get(plugins)?.get(key)
  if (known) return known
  const found = plugins.filter((plugin) => plugin[key])
  holders.set(plugins, (holders.get(plugins) ?? new Map()).set(key, found))
  return found
}

/** Calls one hook of each plugin in turn, starting at once, and hands each result to `keep`. */
const callHooks = <Key extends keyof Plugin, A>(
  plugins: ReadonlyArray<Plugin>,
  key: Key,
  call: (hook: NonNullable<Plugin[Key]>) => Hook<A>,
  keep: (result: A) => unknown,
  from = 0
): Hook => {
  let index = from
  const callNext = (): Hook<A> => call(plugins[index]![key]!)
  for (; index < plugins.length; index++) {
    const result = begin(callNext)
    if (isReady(result)) keep(result.value)
    else {
      return Effect.flatMap(blaming(plugins[index]!.name, result), (later) => {
        keep(later)
        return callHooks(plugins, key, call, keep, index + 1)
      })
    }
  }
  return Effect.void
}

/** Runs one hook of every plugin that has it, in order and starting at once, and collects what they return. */
export const eachPlugin = <Key extends keyof Plugin, A>(
  task: Pick<Task, "plugins">,
  key: Key,
  call: (hook: NonNullable<Plugin[Key]>) => Hook<A>
): Hook<Array<A>> => {
  const results: Array<A> = []
  const calls = callHooks(pluginsWith(task.plugins, key), key, call, (result) => results.push(result))
  return map(calls, () => results)
}

/** Passes a value through one hook of every plugin that has it, starting at once. */
export const throughPlugins = <Key extends keyof Plugin, A>(
  task: Pick<Task, "plugins">,
  key: Key,
  first: A,
  call: (hook: NonNullable<Plugin[Key]>, value: A) => Hook<A>
): Hook<A> => {
  let value = first
  const calls = callHooks(
    pluginsWith(task.plugins, key),
    key,
    (hook) => call(hook, value),
    (result) => (value = result)
  )
  return map(calls, () => value)
}
