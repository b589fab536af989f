import { join } from "node:path"
import type { HostApi } from "@noeta/config/host"
import { Classified } from "@noeta/protocol/capabilities/permissions"
import { recordKind } from "@noeta/protocol/record"
import type { Projection } from "@noeta/runtime/state"
import * as Schema from "effect/Schema"

/** A hook that runs once for a task has run. The data is a digest of its identity. */
export const RanOnce = recordKind("hooks/ran-once", Schema.String)

export const ranOnce: Projection<ReadonlyArray<string>> = {
  name: "hooks",
  version: 1,
  initial: [],
  reads: ["Recorded"],
  reduce: (digests, { event }) => {
    const digest = RanOnce.match(event)
    return digest === undefined ? digests : [...digests, digest]
  }
}

/** The calls of the latest reply that the classifier did not allow. */
export const flagged: Projection<ReadonlyArray<string>> = {
  name: "hooks/flagged",
  version: 1,
  initial: [],
  reads: ["ModelReplied", "Recorded"],
  reduce: (callIds, { event }) => {
    if (event.type === "ModelReplied" && callIds.length > 0) return []
    const classified = Classified.match(event)
    return classified && classified.verdict !== "allow" ? [...callIds, classified.callId] : callIds
  }
}

export const transcriptFile = ({ dataDirectory }: HostApi, taskId: string): string =>
  join(dataDirectory, "transcripts", `${encodeURIComponent(taskId)}.jsonl`)
