import type { StoreError, TaskNotFound } from "@noeta/protocol/errors"
import type { Envelope, TaskEnded, TaskEvent, Waiting } from "@noeta/protocol/event"
import { titleOf } from "@noeta/protocol/message"
import * as Effect from "effect/Effect"
import type { Content } from "./content-store.ts"
import type { Crew } from "./crew.ts"
import * as Eager from "./eager.ts"
import type { Claim, Commit, Fenced, NewTask, Post, Unread } from "./event-log.ts"
import { fold } from "./fold.ts"
import type { Halt } from "./halt.ts"
import { type Plugin, pluginsAt, pluginsFor, pluginsServing } from "./plugin.ts"
import type { Services } from "./run.ts"
import { type Folding, foldingOf, snapshotIsDue, toSnapshot } from "./snapshot.ts"
import type { TaskState } from "./state.ts"
import { summarise } from "./summary.ts"
import type { Folded } from "./task-states.ts"
import { makeTurns } from "./turns.ts"

/** Facts that must commit together. */
export interface Writes {
  readonly events?: ReadonlyArray<TaskEvent>
  readonly contents?: ReadonlyArray<Content>
  readonly spawns?: ReadonlyArray<NewTask>
  readonly posts?: ReadonlyArray<Post>
}

/** Where a task's writes go, and the state that includes them. */
export interface Writer {
  readonly state: TaskState
  write(writes: Writes): void
  /** Content that was written and may not be in the store yet. */
  unstored(hash: string): Content | undefined
}

/** What a journal writes under. */
export interface Tenancy {
  readonly services: Services
  readonly claim: Claim
  readonly halt: Halt
  readonly crew: Crew
}

type Committing = Effect.Effect<"unread" | void>

/** The one writer of a claimed task's log. Its state runs ahead of the store by what is not committed yet. */
export class Journal implements Writer {
  state: TaskState
  plugins: ReadonlyArray<Plugin>
  /** Whether a commit has given up the claim. */
  released = false

  readonly #tenancy: Tenancy
  #folding: Folding
  #snapshotSeq: number
  #title: string | undefined
  #events: Array<Envelope> = []
  #contents: Array<Content> = []
  #spawns: Array<NewTask> = []
  #posts: Array<Post> = []
  readonly #turns = makeTurns()
  #cancelDelay: (() => void) | undefined

  private constructor(tenancy: Tenancy, serving: ReadonlyArray<Plugin>, { state, snapshotSeq }: Folded) {
    this.#tenancy = tenancy
    this.#folding = foldingOf(serving)
    this.#snapshotSeq = snapshotSeq
    this.state = state
    this.plugins = pluginsFor(serving, state)
  }

  static readonly open: (tenancy: Tenancy) => Effect.Effect<Journal, StoreError | TaskNotFound> = Eager.fn(function* (
    tenancy: Tenancy
  ) {
    const { services, claim } = tenancy
    const serving = yield* pluginsServing(services.registry, Effect.succeed(claim.row))
    return new Journal(tenancy, serving, yield* services.states.latest(claim.taskId, foldingOf(serving)))
  })

  /** How many events are not committed yet. */
  get backlog(): number {
    return this.#events.length
  }

  write({ events = [], contents, spawns, posts }: Writes): void {
    const first = this.state.queued[0]
    const envelopes = events.map((event, index) => this.#envelop(event, index))
    // Folded before anything is staged, so an event that breaks the fold never reaches the log.
    this.state = envelopes.reduce((state, envelope) => fold(state, envelope, this.#folding.projections), this.state)
    if (first && !this.#tenancy.claim.row.title) this.#title ??= titleOf(first.content)
    this.#events.push(...envelopes)
    if (contents) this.#contents.push(...contents)
    if (spawns) this.#spawns.push(...spawns)
    if (posts) this.#posts.push(...posts)
    this.#flushSoon()
  }

  append(...events: ReadonlyArray<TaskEvent>): void {
    this.write({ events })
  }

  unstored(hash: string): Content | undefined {
    return this.#contents.find(({ ref }) => ref.hash === hash)
  }

  readonly flush: Effect.Effect<void> = this.settle()

  /** Commits everything, with a last event. It gives `unread`, with nothing done, when the inbox has something new. */
  settle(how?: Commit["settle"], event?: Waiting | TaskEnded, posts?: ReadonlyArray<Post>): Committing {
    return this.#turns.take(() => this.#commit(how, event, posts))
  }

  /** Takes up plugins that were added or removed since the journal opened. */
  refreshPlugins(): Effect.Effect<void, StoreError | TaskNotFound> {
    const { services, claim } = this.#tenancy
    return Eager.flatMap(pluginsAt(services.registry, this.state.config.cwd), (serving) => {
      const folding = foldingOf(serving)
      const takeUp = ({ state, snapshotSeq }: Omit<Folded, "version">): void => {
        this.state = state
        this.plugins = pluginsFor(serving, state)
        this.#snapshotSeq = snapshotSeq
        this.#folding = folding
      }
      if (folding.version !== this.#folding.version) {
        return Effect.flatMap(this.flush, () => Effect.map(services.states.latest(claim.taskId, folding), takeUp))
      }
      takeUp({ state: this.state, snapshotSeq: this.#snapshotSeq })
      return Effect.void
    })
  }

  #envelop(event: TaskEvent, index = 0): Envelope {
    const { services, claim } = this.#tenancy
    return { taskId: claim.taskId, seq: this.state.seq + 1 + index, at: services.now(), event }
  }

  #flushSoon(): void {
    const { services, crew } = this.#tenancy
    this.#cancelDelay ??= services.afterCommitDelay(() => crew.fork(this.flush))
  }

  #commit(settle: Commit["settle"], event?: TaskEvent, farewells: ReadonlyArray<Post> = []): Committing {
    const { services, claim, halt } = this.#tenancy
    this.#cancelDelay?.()
    this.#cancelDelay = undefined
    const [events, contents, spawns, posts] = [this.#events, this.#contents, this.#spawns, this.#posts]
    if (this.released || (!settle && events.length + contents.length + spawns.length + posts.length === 0)) {
      return Effect.void
    }
    if (halt.cause()) return Effect.interrupt
    const { projections, version } = this.#folding
    const last = event && this.#envelop(event)
    const after = last ? fold(this.state, last, projections) : this.state
    const due = settle !== "end" && snapshotIsDue(after, this.#snapshotSeq, services.snapshotEvery, !!settle)
    const commit: Commit = {
      afterSeq: this.state.seq - events.length,
      events: last ? [...events, last] : events.slice(),
      inboxThrough: after.inboxThrough,
      summary: summarise(after),
      title: this.#title,
      contents: contents.slice(),
      spawns: spawns.slice(),
      posts: posts.concat(farewells),
      snapshot: due ? toSnapshot(after, version) : undefined,
      settle
    }
    return Effect.matchEffect(services.log.commit(claim, commit), {
      onFailure: (error) => this.#refused(error),
      onSuccess: () => {
        // Whatever was written meanwhile stays.
        this.#events = events.slice(commit.events.length - (last ? 1 : 0))
        this.#contents = contents.slice(commit.contents.length)
        this.#spawns = spawns.slice(commit.spawns.length)
        this.#posts = posts.slice(commit.posts.length - farewells.length)
        if (due) this.#snapshotSeq = after.seq
        if (last) this.state = after
        this.released = settle === "wait" || settle === "end"
        if (this.released) services.states.remember({ state: this.state, version, snapshotSeq: this.#snapshotSeq })
        return Effect.void
      }
    })
  }

  #refused(error: Fenced | Unread | StoreError): Committing {
    if (error._tag === "Unread") {
      this.#flushSoon()
      return Effect.succeed("unread")
    }
    this.#tenancy.halt.raise(error)
    return Effect.interrupt
  }
}
