import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

/** Decides when and where a task is tried. It affects only timing: a needless or repeated try finds no claim. */
export interface DispatcherApi {
  /**
   * Until the scope closes, calls `run` for each task of this host that is ready, due, or abandoned by its owner.
   * A call occupies one slot until it returns. A task that becomes ready during its own call is tried again.
   */
  readonly serve: (run: (taskId: string) => Effect.Effect<void>) => Effect.Effect<void, never, Scope.Scope>
  /**
   * Adds a tree to those that this host runs, and tries its tasks now. A host that serves queues ignores it. A `new`
   * tree is only its root, which is ready, so nothing need be looked up.
   */
  readonly adopt: (rootId: string, age?: "new") => Effect.Effect<void>
}

export class Dispatcher extends Context.Tag("noeta/Dispatcher")<Dispatcher, DispatcherApi>() {}
