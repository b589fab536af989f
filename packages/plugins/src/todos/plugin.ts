import { foldTodos, Todo, TodosWritten } from "@noeta/protocol/capabilities/todos"
import { Noted } from "@noeta/protocol/core-records"
import { pluginLayer } from "@noeta/runtime/plugin"
import type { Projection } from "@noeta/runtime/state"
import type { Task } from "@noeta/runtime/task"
import { type CallContext, defineTool, ToolError } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

const maxTodos = 200
const remindAfterSteps = 10

const isOpen = (todo: Todo): boolean => todo.status !== "completed"

/** `idleSteps` counts replies since the model last saw a list that has open items. */
const list: Projection<{ readonly todos: ReadonlyArray<Todo>; readonly idleSteps: number }> = {
  name: "todos",
  version: 1,
  initial: { todos: [], idleSteps: 0 },
  reads: ["ModelReplied", "Recorded"],
  reduce: (value, envelope) => {
    const { event } = envelope
    if (event.type === "ModelReplied")
      return value.todos.some(isOpen) ? { ...value, idleSteps: value.idleSteps + 1 } : value
    const todos = foldTodos(value.todos, envelope)
    return todos !== value.todos || Noted.match(event)?.source === "todos" ? { todos, idleSteps: 0 } : value
  }
}

const Input = Schema.Struct({ todos: Schema.Array(Todo) })

const todoWrite = defineTool({
  name: "TodoWrite",
  description:
    "Replace your to-do list, which the user sees. Use it for work of three or more steps: keep one item in_progress, and mark each completed as soon as it is.",
  input: Input,
  readOnly: true,
  access: () => ({ harmless: true }),
  run: Effect.fnUntraced(function* ({ todos }: typeof Input.Type, { task }: CallContext) {
    if (todos.length > maxTodos) return yield* new ToolError({ message: `A list holds at most ${maxTodos} items.` })
    if (todos.some((todo) => todo.content.trim() === "")) {
      return yield* new ToolError({ message: "Every item needs some content." })
    }
    yield* task.record(TodosWritten.make(todos))
    return { content: `Saved. ${todos.filter(isOpen).length} of ${todos.length} items are open.` }
  })
})

const showList = (task: Task, lead: string): Effect.Effect<void> =>
  task.note("todos", [lead, ...task.read(list).todos.map((todo) => `- [${todo.status}] ${todo.content}`)].join("\n"))

const tools = [todoWrite]
const none: typeof tools = []

export const todosPlugin = pluginLayer({
  name: "todos",
  projections: [list],
  steadyTools: true,
  tools: (task) => Effect.succeed(task.state.parent ? none : tools),
  beforeModel: (task) =>
    task.read(list).idleSteps >= remindAfterSteps
      ? showList(task, "Your to-do list has not changed for a while. If it is out of date, update it with TodoWrite.")
      : Effect.void,
  afterCompact: (task) => (task.read(list).todos.some(isOpen) ? showList(task, "Your to-do list:") : Effect.void)
})
