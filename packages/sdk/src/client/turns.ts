import type { TasksError } from "@noeta/protocol/errors"
import type { Input, Receipt } from "@noeta/protocol/requests"
import type { ConfigPatch } from "@noeta/protocol/task-config"
import type { TaskRow } from "@noeta/protocol/task-row"
import { Tasks } from "@noeta/protocol/tasks"
import * as Effect from "effect/Effect"
import { check, checking } from "../check.ts"
import { type GoalRequest, GoalShape, inputOf, settingsOf, type StartRequest, StartShape } from "./goal.ts"
import { type Outcome, settle, withDecodedAnswer } from "./outcome.ts"
import { type Refusal, Terms } from "./terms.ts"

export type Call<A, E = never> = Effect.Effect<A, TasksError | E, Tasks>

/** `settle`, with the answer in the shape that this client expects. */
export const outcomeOf = (...args: Parameters<typeof settle>): Call<Outcome> =>
  Effect.flatMap(settle(...args), (outcome) =>
    Effect.flatMap(Terms, ({ answer }) => withDecodedAnswer(answer, outcome))
  )

export const createTask: (
  given: StartRequest,
  options?: { readonly config?: ConfigPatch; readonly holdsGoalBack?: boolean }
) => Call<{ readonly row: TaskRow; readonly input: Input }, Refusal> = Effect.fnUntraced(function* (given, options) {
  const [tasks, terms] = [yield* Tasks, yield* Terms]
  yield* checking(() => check("request", StartShape, given))
  const request = yield* terms.admit(given)
  const { taskId: id, agent, key, workspaceDir: cwd } = request
  const config = { cwd, ...terms.config, ...options?.config, ...settingsOf(request) }
  const input = yield* inputOf(request)
  return {
    input,
    row: yield* tasks.create({ id, agent, key, config, input: options?.holdsGoalBack ? undefined : input })
  }
})

export const postGoal: (taskId: string, request: GoalRequest) => Call<Receipt, Refusal> = Effect.fnUntraced(
  function* (taskId, request) {
    const [tasks, terms] = [yield* Tasks, yield* Terms]
    yield* checking(() => check("request", GoalShape, request))
    yield* terms.admit(request)
    const { key } = request
    const [input, patch] = [yield* inputOf(request), settingsOf(request)]
    if (Object.keys(patch).length > 0) yield* tasks.configure({ taskId, patch, key: key && `${key}/settings` })
    const receipt = yield* tasks.send({ taskId, input, key })
    if ((yield* tasks.get(taskId)).archived) yield* tasks.label({ taskId, archived: false })
    return receipt
  }
)
