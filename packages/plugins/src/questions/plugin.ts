import type { Answer } from "@noeta/protocol/inbox"
import { QuestionAnswers, type Questions } from "@noeta/protocol/questions"
import { pluginLayer } from "@noeta/runtime/plugin"
import { defineTool, ToolError, type ToolResult } from "@noeta/runtime/tool"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

const Input = Schema.Struct({
  questions: Schema.Array(
    Schema.Struct({
      question: Schema.String,
      header: Schema.String.annotations({ description: "A word or two" }),
      options: Schema.Array(
        Schema.Struct({ label: Schema.String, description: Schema.String, preview: Schema.optional(Schema.String) })
      ),
      multiSelect: Schema.optional(Schema.Boolean)
    })
  )
})
type Input = typeof Input.Type

const distinct = (texts: ReadonlyArray<string>): boolean => new Set(texts).size === texts.length

/** Answers name questions and options by their text, so those must differ. */
const objectionTo = ({ questions }: Input): string | undefined => {
  if (questions.length < 1 || questions.length > 4) return "Ask one to four questions."
  if (!distinct(questions.map(({ question }) => question))) return "Two questions have the same text."
  for (const { question, options } of questions) {
    if (options.length < 2 || options.length > 4) return `"${question}" needs two to four options.`
    if (!distinct(options.map(({ label }) => label))) return `Two options of "${question}" have the same label.`
  }
  return undefined
}

const resultOf = ({ questions }: Input, answer: Answer): ToolResult => {
  const comment = answer.message ? [`The user says: ${answer.message}`] : []
  if (answer.decision === "deny") {
    return {
      content: ["The user chose not to answer.", ...comment].join("\n"),
      isError: true,
      endTurn: answer.interrupt ? { status: "cancelled" } : undefined
    }
  }
  const answers = Schema.is(QuestionAnswers)(answer.data) ? answer.data.answers : {}
  const given = new Map(Object.entries(answers))
  const lines = questions.map(
    ({ question }) => `${question}\n> ${[given.get(question) ?? []].flat().join(", ") || "(no answer)"}`
  )
  return { content: [...lines, ...comment].join("\n\n"), meta: { answers } }
}

const askUserQuestion = defineTool({
  name: "AskUserQuestion",
  description:
    "Ask the user 1-4 multiple-choice questions, with 2-4 options each, when a decision is theirs to make. They can always answer in their own words.",
  input: Input,
  readOnly: true,
  access: () => ({ harmless: true }),
  run: (input) => {
    const message = objectionTo(input)
    if (message) return new ToolError({ message })
    const detail: Questions = {
      questions: input.questions.map((question) => ({ ...question, multiSelect: question.multiSelect ?? false }))
    }
    return Effect.succeed({ park: { on: "question", form: "questions", detail } })
  },
  resume: (input, _context, wake) =>
    wake.type === "answer"
      ? Effect.succeed(resultOf(input, wake.answer))
      : new ToolError({ message: "Nobody answered." })
})

const tools = [askUserQuestion]
const none: typeof tools = []

export const questionsPlugin = pluginLayer({
  name: "questions",
  steadyTools: true,
  tools: ({ state }) => Effect.succeed(state.config.unattended || state.parent ? none : tools)
})
