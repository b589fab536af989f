import type { Envelope, TaskCreated, TaskEvent, ToolFinished } from "@noeta/protocol/event"
import type { AnswerItem, CancelItem, MessageItem, SignalItem, TimerItem } from "@noeta/protocol/inbox"
import type { AssistantMessage, ContentBlock, Message, ToolCall, ToolResultBlock } from "@noeta/protocol/message"
import type { ModelInfo, StopReason, ToolSpec, Usage } from "@noeta/protocol/model"
import type { Outcome } from "@noeta/protocol/outcome"
import type { TaskConfig } from "@noeta/protocol/task-config"
import type { Wait, WaitingOn } from "@noeta/protocol/wait"
import type * as Chunk from "effect/Chunk"

/** What woke a parked call. */
export type Wake =
  | AnswerItem
  | SignalItem
  | TimerItem
  | { readonly type: "children"; readonly outcomes: Readonly<Record<string, Outcome>> }

/** A call of the latest reply, until all of that reply's calls have results. */
export interface OpenCall {
  readonly call: ToolCall
  /** The model's input, or its latest rewrite. */
  readonly input: unknown
  readonly starts: number
  readonly intent?: unknown
  readonly parked?:
    | {
        readonly wait: Wait
        readonly requestId: string
        readonly memo?: unknown
        readonly wake?: Wake | undefined
      }
    | undefined
  readonly result?: ToolFinished | undefined
}

/** From a prompt to the reply that answers it. A step is one model call and the tool calls that it asks for. */
export interface Turn {
  readonly steps: number
  /** Model calls since the last reply. */
  readonly attempts: number
  /** The latest reply, while nothing has been said to the model since. */
  readonly reply?: { readonly stopReason: StopReason; readonly empty: boolean } | undefined
  /** How often the model was told to go on, by reason, since it last called a tool. */
  readonly nudges: Readonly<Record<string, number>>
  /** Set by a tool result that ends the turn. */
  readonly ending?: Outcome | undefined
}

export interface Child {
  readonly agent: string
  readonly callId?: string | undefined
  /** Kept only until the parked call that waits for the child has its result. */
  readonly outcome?: Outcome | undefined
}

export interface TaskState {
  readonly id: string
  readonly seq: number
  readonly agent: string
  readonly rootId: string
  readonly parent: TaskCreated["parent"]
  readonly config: TaskConfig
  readonly inboxThrough: number

  /** Drawn from the first event, so a fork shares it, and its source's prompt cache. */
  readonly cacheKey: string
  readonly model: ModelInfo | undefined
  readonly system: ReadonlyArray<string> | undefined
  /** The config has changed in a way that the recorded system prompt does not reflect yet. */
  readonly systemStale: boolean
  readonly tools: ReadonlyArray<ToolSpec>
  /** What the model has been sent, and has replied. It only grows, until a compaction or a substitution. */
  readonly messages: Chunk.Chunk<Message>
  readonly stableFrom: number
  /** The user message that the next request will add. */
  readonly draft: ReadonlyArray<ToolResultBlock | ContentBlock>
  readonly lastReply: AssistantMessage | undefined
  /** The usage that the latest reply reported; absent after a compaction. */
  readonly lastUsage: Usage | undefined

  readonly turn: Turn | undefined
  readonly turns: number
  readonly calls: ReadonlyArray<OpenCall>
  /** Messages that were taken from the inbox and have not reached the model yet. */
  readonly queued: ReadonlyArray<MessageItem>
  /** Signals that no call was waiting for; the newest few. */
  readonly signals: ReadonlyArray<SignalItem>
  readonly cancel: CancelItem | undefined
  /** Due times in epoch milliseconds, by id. */
  readonly timers: Readonly<Record<string, number>>
  readonly children: Readonly<Record<string, Child>>
  /** How many children the task has ever had. */
  readonly spawned: number

  readonly costUsd: number
  readonly steps: number
  readonly toolCalls: number
  /** Set while the latest event is a `Waiting`. */
  readonly waitingOn: WaitingOn | undefined
  readonly lastOutcome: Outcome | undefined
  readonly ended: Outcome | undefined
  /** Each projection's value, by its name. */
  readonly projections: Readonly<Record<string, unknown>>
}

/** A plugin's own state: a pure fold over the task's events. Its value must be plain JSON, for snapshots. */
export interface Projection<A> {
  readonly name: string
  /** Raise it when `reduce` changes, so that old snapshots are ignored. */
  readonly version: number
  readonly initial: A
  /** The types of event that `reduce` gets. By default it gets them all. */
  readonly reads?: ReadonlyArray<TaskEvent["type"]>
  /** It returns `value` itself when the event changes nothing. */
  reduce(value: A, envelope: Envelope): A
}

export const project = <A>(state: TaskState, projection: Projection<A>): A =>
  projection.name in state.projections ? (state.projections[projection.name] as A) : projection.initial
