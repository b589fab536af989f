import { stopBackground } from "@noeta/protocol/capabilities/jobs"
import { plural } from "@noeta/protocol/views/format"
import { pendingIn, type TaskView, treeCost } from "@noeta/protocol/views/task-view"
import { type ReactNode, useState } from "react"
import { type Call, useClient } from "../client/client.ts"
import type { Tree } from "../client/tree.ts"
import { go } from "../lib/route.ts"
import { Button } from "../ui/button.tsx"
import { Icon } from "../ui/icon.tsx"
import { reported } from "../ui/toast.tsx"
import { RequestCard } from "./cards/request-card.tsx"
import { Composer, type Message, type PageCommand } from "./composer/composer.tsx"
import { Pickers } from "./pickers.tsx"
import { RewindDialog } from "./rewind-dialog.tsx"
import { Todos } from "./todos.tsx"
import { Activity } from "./transcript/activity.tsx"
import { Transcript } from "./transcript/transcript.tsx"
import { Usage } from "./usage.tsx"

export const Chat = ({ tree, view }: { readonly tree: Tree; readonly view: TaskView }): ReactNode => {
  const client = useClient()
  const [rewindTo, setRewindTo] = useState<number | "latest">()
  const { id: taskId, config, ended } = view
  const isBusy = view.turnStartedAt !== undefined
  const [request, ...laterRequests] = pendingIn(tree.views)
  const asker = request && tree.views[request.taskId]
  const act = (call: Call<unknown>): void => void reported(client.act(call))

  const send = async (message: Message): Promise<void> => {
    if (!ended) {
      // A command runs as a turn of its own. Anything else steers the turn that is under way.
      const isCommand = typeof message.input === "string" && message.input.startsWith("/")
      await client.act((tasks) => tasks.send({ taskId, when: isCommand ? "next_turn" : "now", ...message }))
    } else {
      const fork = await client.act((tasks) =>
        tasks.create({ fork: { taskId }, config: { oneShot: false }, ...message })
      )
      go({ page: "chat", taskId: fork.id })
    }
  }
  const commands: ReadonlyArray<PageCommand> = [
    { name: "rewind", description: "Go back to an earlier prompt", run: () => setRewindTo("latest") },
    { name: "trace", description: "See every step of this task", run: () => go({ page: "trace", taskId }) },
    { name: "clear", description: "Start a new task", run: () => go({ page: "chat" }) }
  ]

  return (
    <div className="chat">
      <Transcript view={view} views={tree.views} onRewind={isBusy || view.parentId ? undefined : setRewindTo}>
        <Activity view={view} />
      </Transcript>
      <div className="column dock">
        {asker && (asker !== view || laterRequests.length > 0) && (
          <p className="muted">
            {asker !== view && `The ${asker.agent} sub-agent asks. `}
            {laterRequests.length > 0 && `${laterRequests.length} more after this.`}
          </p>
        )}
        {asker ? (
          <RequestCard key={request.requestId} request={request} cwd={asker.config.cwd} />
        ) : (
          <Todos todos={tree.todos} />
        )}
        {tree.jobs.length > 0 && (
          <div className="row-toggle jobs">
            <Icon name="terminal" />
            <strong>{plural(tree.jobs.length, "background job")}</strong>
            <span className="subject">{tree.jobs.map(({ command }) => command).join(", ")}</span>
            <Button tone="quiet" onClick={() => act((tasks) => tasks.signal({ taskId, name: stopBackground }))}>
              Stop jobs
            </Button>
          </div>
        )}
        <Composer
          draftName={taskId}
          cwd={config.cwd}
          placeholder={
            ended
              ? "This task has ended. A message continues it in a new one."
              : asker
                ? "Answer above, or queue a message"
                : isBusy
                  ? "Steer the task as it works"
                  : "Reply"
          }
          commands={commands}
          status={<Usage view={view} costUsd={treeCost(tree.views)} />}
          onSend={send}
          onStop={isBusy ? () => act((tasks) => tasks.cancel({ taskId, scope: "turn" })) : undefined}
        >
          {!ended && (
            <Pickers config={config} onChange={(patch) => act((tasks) => tasks.configure({ taskId, patch }))} />
          )}
        </Composer>
      </div>
      {rewindTo !== undefined && (
        <RewindDialog taskId={taskId} cwd={config.cwd} seq={rewindTo} onClose={() => setRewindTo(undefined)} />
      )}
    </div>
  )
}
