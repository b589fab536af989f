import type { TaskEvent } from "@noeta/protocol/event"
import type { Content } from "./content-store.ts"
import { fold } from "./fold.ts"
import type { Writer, Writes } from "./journal.ts"
import type { Run } from "./run.ts"
import { foldingOf } from "./snapshot.ts"
import type { TaskState } from "./state.ts"

/** Keeps what a call or a prompt writes out of the log until it can commit together with its outcome. */
export class HeldWrites implements Writer {
  readonly #run: Run
  #held: Array<Writes> = []
  #view: { readonly base: TaskState; readonly folded: number; readonly state: TaskState } | undefined

  constructor(run: Run) {
    this.#run = run
  }

  get state(): TaskState {
    const { journal, services } = this.#run
    const base = journal.state
    if (this.#held.length === 0) return base
    const start = this.#view?.base === base ? this.#view : { folded: 0, state: base }
    if (start.folded === this.#held.length) return start.state
    const { projections } = foldingOf(journal.plugins)
    const state = this.#all("events", start.folded).reduce(
      (next, event) => fold(next, { taskId: base.id, seq: next.seq + 1, at: services.now(), event }, projections),
      start.state
    )
    this.#view = { base, folded: this.#held.length, state }
    return state
  }

  write(writes: Writes): void {
    this.#held.push(writes)
  }

  unstored(hash: string): Content | undefined {
    return this.#all("contents").find(({ ref }) => ref.hash === hash) ?? this.#run.journal.unstored(hash)
  }

  /** Passes everything held to the journal, with the outcome's own event after it, or before. */
  release(outcome: TaskEvent, place: "after" | "before" = "after"): void {
    const { journal } = this.#run
    if (this.#held.length === 0) return journal.append(outcome)
    const events = place === "after" ? [...this.#all("events"), outcome] : [outcome, ...this.#all("events")]
    journal.write({ events, contents: this.#all("contents"), spawns: this.#all("spawns"), posts: this.#all("posts") })
    this.#held = []
    this.#view = undefined
  }

  #all<Key extends keyof Writes>(key: Key, from = 0): Array<NonNullable<Writes[Key]>[number]> {
    return this.#held
      .slice(from)
      .flatMap((writes): ReadonlyArray<NonNullable<Writes[Key]>[number]> => writes[key] ?? [])
  }
}
