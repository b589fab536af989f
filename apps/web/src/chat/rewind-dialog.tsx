import {
  RewindPointsQuery,
  type RewindPreview,
  RewindPreviewQuery,
  RewindQuery,
  UndoRewindQuery
} from "@noeta/protocol/capabilities/rewind"
import { runQuery } from "@noeta/protocol/query"
import { clip } from "@noeta/protocol/text"
import { plural } from "@noeta/protocol/views/format"
import { type ReactNode, useState } from "react"
import { useClient } from "../client/client.ts"
import { useQuery } from "../client/use-query.ts"
import { relativePath } from "../lib/format.ts"
import { go } from "../lib/route.ts"
import { Choice } from "../ui/choice.tsx"
import { Dialog } from "../ui/dialog.tsx"
import { Facts } from "../ui/facts.tsx"
import { Await, Problem } from "../ui/states.tsx"
import { toast } from "../ui/toast.tsx"
import { draftText } from "./composer/draft.ts"

const scopes = [
  ["both", "Conversation and files", "Go on from before this prompt, with the files as they were."],
  ["conversation", "Conversation only", "The files stay as they are now."],
  ["files", "Files only", "The conversation goes on from where it is."]
] as const

const fates = { create: "Will be brought back", update: "Will be restored", delete: "Will be removed" }

const Preview = ({ files, warnings, cwd }: RewindPreview & { readonly cwd: string }): ReactNode => (
  <>
    {files.length === 0 ? (
      <p className="muted">No file has changed since then.</p>
    ) : (
      <Facts of={Object.fromEntries(files.map(({ path, kind }) => [relativePath(path, cwd), fates[kind]]))} />
    )}
    {warnings.map((warning) => (
      <Problem key={warning}>{warning}</Problem>
    ))}
  </>
)

interface Props {
  readonly taskId: string
  readonly cwd: string
  /** The prompt that is chosen at first. */
  readonly seq: number | "latest"
  readonly onClose: () => void
}

export const RewindDialog = ({ taskId, cwd, seq, onClose }: Props): ReactNode => {
  const client = useClient()
  const points = useQuery(RewindPointsQuery, { taskId })
  const [chosen, setChosen] = useState(seq)
  const [scope, setScope] = useState<(typeof scopes)[number][0]>("both")
  const to = chosen === "latest" ? points.value?.at(-1)?.seq : chosen
  const preview = useQuery(RewindPreviewQuery, to === undefined ? undefined : { taskId, to })

  const run = async (): Promise<void> => {
    const result = await client.act(() => runQuery(RewindQuery, { taskId, to: to!, scope }))
    const undo = async (): Promise<void> =>
      go({
        page: "chat",
        taskId: (await client.act(() => runQuery(UndoRewindQuery, { taskId: result.taskId }))).taskId
      })
    if (scope !== "files") draftText(result.taskId).set(result.prompt)
    const files = result.dryRun
      ? "No file was written, as this is a dry run."
      : `${plural(result.files.length, "file")} changed.`
    toast.set({ text: `Rewound. ${files}`, undo })
    go({ page: "chat", taskId: result.taskId })
  }

  return (
    <Dialog title="Rewind" onClose={onClose} action={{ label: "Rewind", disabled: to === undefined, run }}>
      <Await loaded={points}>
        {(prompts) => (
          <label className="labelled">
            Go back to before
            <select className="field" value={to} onChange={({ target }) => setChosen(Number(target.value))}>
              {prompts.map((point) => (
                <option key={point.seq} value={point.seq}>
                  {clip(point.text, 80)}
                </option>
              ))}
            </select>
          </label>
        )}
      </Await>
      <fieldset className="choices">
        {scopes.map(([value, label, description]) => (
          <Choice
            key={value}
            type="radio"
            name="scope"
            label={label}
            description={description}
            checked={scope === value}
            onChange={() => setScope(value)}
          />
        ))}
      </fieldset>
      {scope !== "conversation" && to !== undefined && (
        <Await loaded={preview}>{(found) => <Preview {...found} cwd={cwd} />}</Await>
      )}
    </Dialog>
  )
}
