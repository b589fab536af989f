import { type ContentBlock, textOf } from "@noeta/protocol/message"
import type { Entry } from "@noeta/protocol/views/entry"
import { dollars, plural } from "@noeta/protocol/views/format"
import type { TaskView } from "@noeta/protocol/views/task-view"
import { memo, type ReactNode, use } from "react"
import { IconButton } from "../../ui/button.tsx"
import { Code } from "../../ui/code.tsx"
import { ErrorBoundary } from "../../ui/error-boundary.tsx"
import { Icon } from "../../ui/icon.tsx"
import { Link } from "../../ui/link.tsx"
import { Markdown } from "../../ui/markdown.tsx"
import { CallCard } from "./call-card.tsx"
import { useOpen, Views } from "./context.ts"
import { Images } from "./images.tsx"

/** A sub-agent's card shows its latest entries, and links to the rest. */
const maxNested = 30

export const entriesOf = ({ transcript }: TaskView): ReadonlyArray<Entry> => [...transcript.settled, ...transcript.live]

interface PromptProps {
  readonly content: ReadonlyArray<ContentBlock>
  readonly caption?: string | undefined
  readonly children?: ReactNode
}

export const Prompt = ({ content, caption, children }: PromptProps): ReactNode => (
  <div className="prompt">
    {children}
    <div className="bubble">
      {caption && <small>{caption}</small>}
      <Images of={content} />
      <p>{textOf(content)}</p>
    </div>
  </div>
)

const Thinking = ({ id, text, streaming }: { id: string; text: string; streaming: boolean }): ReactNode => {
  const [isOpen, toggle] = useOpen(id, streaming)
  return (
    <section className="thinking">
      <button type="button" className="row-toggle" aria-expanded={isOpen} onClick={toggle}>
        <Icon name="spark" />
        <strong>{streaming ? "Thinking" : "Thought"}</strong>
        <span className="subject">{isOpen ? "" : text.slice(0, 200)}</span>
        <Icon name="chevron" />
      </button>
      {isOpen && <p>{text}</p>}
    </section>
  )
}

const SubAgent = ({ taskId }: { readonly taskId: string }): ReactNode => {
  const view = use(Views)[taskId]
  if (!view) return null
  const entries = entriesOf(view)
  const hidden = Math.max(0, entries.length - maxNested)
  return (
    <section className="sub-agent" aria-label={`Sub-agent ${view.agent}`}>
      <header>
        <span className="badge accent">{view.agent}</span>
        <span className="muted">
          {view.model?.id} · {dollars(view.costUsd)}
        </span>
        <Link to={{ page: "chat", taskId }}>
          {hidden > 0 ? `Open, with ${plural(hidden, "earlier item")}` : "Open"}
        </Link>
      </header>
      {entries.slice(hidden).map((entry) => (
        <EntryView key={entry.key} taskId={taskId} entry={entry} cwd={view.config.cwd} />
      ))}
    </section>
  )
}

interface Props {
  readonly taskId: string
  readonly entry: Entry
  readonly cwd: string
  /** Gets the `seq` of a prompt. */
  readonly onRewind?: ((seq: number) => void) | undefined
}

const Body = ({ taskId, entry, cwd, onRewind }: Props): ReactNode => {
  switch (entry.kind) {
    case "prompt":
      return (
        <Prompt content={entry.content} caption={entry.source && `From ${entry.source}`}>
          {onRewind && !entry.source && (
            <IconButton icon="rewind" label="Rewind to here" onClick={() => onRewind(Number(entry.key))} />
          )}
        </Prompt>
      )
    case "text":
      return <Markdown text={entry.text} />
    case "thinking":
      return <Thinking id={`${taskId}/${entry.key}`} text={entry.text} streaming={entry.streaming === true} />
    case "call":
      return (
        <CallCard call={entry} cwd={cwd}>
          {entry.childIds.map((id) => (
            <SubAgent key={id} taskId={id} />
          ))}
        </CallCard>
      )
    case "output":
      return <Code text={entry.text} />
    case "notice":
      return (
        <p className={`notice ${entry.level}`}>
          <Icon name={entry.level === "info" ? "info" : "alert"} />
          <span>{entry.text}</span>
        </p>
      )
  }
}

export const EntryView = memo((props: Props): ReactNode => (
  <div className={`entry entry-${props.entry.kind}`}>
    <ErrorBoundary>
      <Body {...props} />
    </ErrorBoundary>
  </div>
))
