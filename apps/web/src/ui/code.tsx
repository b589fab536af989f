import { clip } from "@noeta/protocol/text"
import { count } from "@noeta/protocol/views/format"
import { type ReactNode, useMemo, useState } from "react"
import { inWrittenOrder } from "../lib/format.ts"
import { useLoad } from "../lib/use-load.ts"
import { Button, IconButton } from "./button.tsx"

/** Longer text is shown cut until more is asked for, and is never coloured. */
const maxShown = 30_000

const CopyButton = ({ text }: { readonly text: string }): ReactNode => {
  const [copied, setCopied] = useState<string>()
  // A page that came over plain HTTP from another machine has no clipboard.
  if (!navigator.clipboard) return null
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(text))
  return <IconButton className="copy" icon={copied === text ? "check" : "copy"} label="Copy" onClick={copy} />
}

export const Code = ({
  text,
  language
}: {
  readonly text: string
  readonly language?: string | undefined
}): ReactNode => {
  const [isWhole, setWhole] = useState(false)
  const isCut = !isWhole && text.length > maxShown
  const shown = inWrittenOrder(isCut ? clip(text, maxShown) : text)
  const highlighter = useLoad(() => (language ? import("highlight.js/lib/common") : undefined), language ?? "").value
  const html = useMemo(
    () =>
      language && shown.length <= maxShown && highlighter?.default.getLanguage(language)
        ? highlighter.default.highlight(shown, { language }).value
        : undefined,
    [highlighter, language, shown]
  )
  return (
    <div className="code">
      {/* highlight.js escapes the text that it is given, and adds nothing but spans. */}
      <pre>{html === undefined ? <code>{shown}</code> : <code dangerouslySetInnerHTML={{ __html: html }} />}</pre>
      {isCut && (
        <Button tone="quiet" onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters
        </Button>
      )}
      <CopyButton text={text} />
    </div>
  )
}
