import * as Core from "@noeta/protocol/core-records"
import type { Recorded } from "@noeta/protocol/event"
import { text } from "@noeta/protocol/message"
import type { RecordKind } from "@noeta/protocol/record"
import { reminder } from "@noeta/protocol/text"
import { addToDraft, substituted } from "./conversation.ts"
import { configured, retryTimer, taken } from "./input.ts"
import { type NextState, setTimer } from "./next-state.ts"

type Reducer = (state: NextState, event: Recorded) => void

const on = <A>(kind: RecordKind<A>, reduce: (state: NextState, data: A) => void): [string, Reducer] => [
  kind.kind,
  (state, event) => reduce(state, kind.match(event) as A)
]

const reducers = new Map([
  on(Core.Noted, (state, { content }) => addToDraft(state, content)),
  on(Core.Queued, taken),
  on(Core.Configured, configured),
  on(Core.TimerSet, (state, { id, at }) => setTimer(state, id, at)),
  on(Core.Spawned, (state, { childId, agent, callId }) => {
    state.children = { ...state.children, [childId]: { agent, callId } }
    state.spawned++
  }),
  on(Core.Retrying, (state, { parked, at }) => {
    if (!parked || !state.turn) return
    state.turn = { ...state.turn, attempts: 0 }
    setTimer(state, retryTimer, at)
  }),
  on(Core.Spent, (state, { costUsd }) => (state.costUsd += costUsd)),
  on(Core.Substituted, (state, data) => substituted(state, data.hashes, data.text)),
  on(Core.Nudged, (state, nudge) => {
    state.turn &&= {
      steps: state.turn.steps,
      attempts: 0,
      nudges: { ...state.turn.nudges, [nudge.reason]: (state.turn.nudges[nudge.reason] ?? 0) + 1 }
    }
    addToDraft(state, [text(reminder(nudge.text))])
  })
])

export const recorded: Reducer = (state, event) => reducers.get(event.kind)?.(state, event)
