import type { Todo } from "@noeta/protocol/capabilities/todos"
import { clip } from "@noeta/protocol/text"
import type { CallEntry, Entry } from "@noeta/protocol/views/entry"
import { plural } from "@noeta/protocol/views/format"
import { todoRow } from "../chrome/todos.ts"
import { fit, hang, type Lines, oneLine, paragraph, under } from "../text/layout.ts"
import { markdown } from "../text/markdown.ts"
import { accent, bold, dim, green, italic, promptBand, red, yellow } from "../text/style.ts"
import { cut, type Look, output, renderCall } from "./calls.ts"

const foldedRows = { prompt: 20, thinking: 3 }

export const notice = (level: "info" | "warning" | "error", text: string, width: number): Lines => {
  const [mark, style] = ({ info: ["·", dim], warning: ["!", yellow], error: ["✗", red] } as const)[level]
  return hang(`${style(mark)} `, paragraph(clip(text.trim(), 10_000), width - 2, style))
}

/** What the person typed, set off from all else. */
export const typed = (text: string, width: number, expanded = false): Lines => {
  const all = paragraph(expanded ? text : clip(text, (foldedRows.prompt + 1) * width), width - 3)
  const rows = expanded || all.length <= foldedRows.prompt ? all : [...all.slice(0, foldedRows.prompt), cut()]
  return hang(accent("› "), rows).map((row) => promptBand(row))
}

const prompt = ({ content, source }: Extract<Entry, { kind: "prompt" }>, look: Look): Lines => {
  const [first = "", ...others] = content.flatMap((block) => (block.type === "text" ? [block.text] : []))
  const inner = { ...look, width: look.width - 4 }
  if (source) return [dim(`› From ${oneLine(source)}`), ...under(output(first, inner, dim))]
  const images = content.filter(({ type }) => type === "image").length
  const attached = [images > 0 && plural(images, "image"), others.length > 0 && plural(others.length, "attachment")]
    .filter(Boolean)
    .join(" and ")
  const details = look.expanded ? others.flatMap((text) => output(text, inner, dim)) : []
  return [...typed(first, look.width, look.expanded), ...under(attached ? [dim(`With ${attached}`), ...details] : [])]
}

/** Folded, it shows its end while it grows, and its start afterwards. */
const thinking = (text: string, isGrowing: boolean, { width, expanded }: Look): Lines => {
  const room = width * (foldedRows.thinking + 1)
  const flat = (): string => text.trim().replace(/\s+/g, " ")
  const part = expanded ? text.trim() : isGrowing ? flat().slice(-room * 8) : clip(flat(), room)
  const rows = paragraph(part, width - 4)
  const isCut = !expanded && rows.length > foldedRows.thinking
  const kept = !isCut ? rows : isGrowing ? rows.slice(-foldedRows.thinking) : rows.slice(0, foldedRows.thinking)
  return hang(
    dim("◇ "),
    kept.map((row, index) => dim(italic(isCut && !isGrowing && index === kept.length - 1 ? `${row} …` : row)))
  )
}

/** The list has its own place above the input box, so only a finished one enters the folded transcript. */
const todoList = ({ input, result }: CallEntry, { width, expanded }: Look): Lines => {
  const todos = result ? (input as { todos: ReadonlyArray<Todo> }).todos : []
  if (todos.length === 0 || (!expanded && todos.some(({ status }) => status !== "completed"))) return []
  return ["", `${green("●")} ${bold("To-dos")}`, ...under(todos.map((todo) => fit(todoRow(todo), width - 4)))]
}

/** An entry's rows, with the blank row that goes before them. */
const rowsOf = (entry: Entry, look: Look): Lines => {
  switch (entry.kind) {
    case "prompt":
      return ["", ...prompt(entry, look)]
    case "text":
      return ["", ...markdown(entry.text, look.width)]
    case "thinking":
      return ["", ...thinking(entry.text, entry.streaming === true, look)]
    case "call":
      return entry.name === "TodoWrite" && !entry.result?.isError
        ? todoList(entry, look)
        : ["", ...renderCall(entry, look)]
    case "output":
      return under(paragraph(entry.text, look.width - 4))
    case "notice":
      return ["", ...notice(entry.level, entry.text, look.width)]
  }
}

/** A plugin's result can have any shape, and one that cannot be shown must not keep its task from opening. */
export const renderEntry = (entry: Entry, look: Look): Lines => {
  try {
    return rowsOf(entry, look)
  } catch (error) {
    return ["", ...notice("warning", `This ${entry.kind} cannot be shown: ${error}`, look.width)]
  }
}
