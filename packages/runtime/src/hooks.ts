import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { describeCause } from "./describe-cause.ts"
import { begin, isReady, noEffect, nothing } from "./eager.ts"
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

/** Calls one hook of each plugin in turn, starting at once. `keep` folds each result that is not `undefined`. */
const reduceHooks = <Key extends keyof Plugin, A, B>(
  plugins: ReadonlyArray<Plugin>,
  key: Key,
  call: (hook: NonNullable<Plugin[Key]>, value: A) => Hook<B>,
  keep: (value: A, result: B) => A,
  first: A,
  from = 0
): Hook<A> => {
  let index = from
  let value = first
  try {
    for (; index < plugins.length; index++) {
      const result = call(plugins[index]![key]!, value) ?? noEffect
      if (result === nothing) continue
      if (!isReady(result)) {
        return Effect.flatMap(blaming(plugins[index]!.name, result), (later) =>
          reduceHooks(plugins, key, call, keep, later === undefined ? value : keep(value, later), index + 1)
        )
      }
      if (result.value !== undefined) value = keep(value, result.value)
    }
  } catch (defect) {
    return blame(plugins[index]!.name, defect)
  }
  return Effect.succeed(value)
}

const push = <A>(values: Array<A>, value: A): Array<A> => (values.push(value), values)
const replace = <A>(_: A, value: A): A => value

/** Runs one hook of every plugin that has it, in order and starting at once, and collects the values that they give. */
export const eachPlugin = <Key extends keyof Plugin, A>(
  task: Pick<Task, "plugins">,
  key: Key,
  call: (hook: NonNullable<Plugin[Key]>) => Hook<A>
): Hook<Array<A>> => reduceHooks(pluginsWith(task.plugins, key), key, call, push<A>, [])

/** Passes a value through one hook of every plugin that has it, starting at once. */
export const throughPlugins = <Key extends keyof Plugin, A>(
  task: Pick<Task, "plugins">,
  key: Key,
  first: A,
  call: (hook: NonNullable<Plugin[Key]>, value: A) => Hook<A>
): Hook<A> => reduceHooks(pluginsWith(task.plugins, key), key, call, replace, first)
