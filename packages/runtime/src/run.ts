import type { Delay } from "./chance.ts"
import type { ContentStoreApi } from "./content-store.ts"
import type { Claim, EventLogApi } from "./event-log.ts"
import type { GuardsApi } from "./guards.ts"
import type { Journal } from "./journal.ts"
import type { PluginsApi } from "./plugin.ts"
import type { PolicyApi } from "./policy.ts"
import type { ProviderApi } from "./provider.ts"
import type { TaskStatesApi } from "./task-states.ts"
import type { Task } from "./task.ts"
import type { ToolsApi } from "./tools.ts"

/** What all the actors of a host share. */
export interface Services {
  readonly log: EventLogApi
  readonly contents: ContentStoreApi
  readonly states: TaskStatesApi
  readonly registry: PluginsApi
  readonly provider: ProviderApi
  readonly tools: ToolsApi
  readonly guards: GuardsApi
  readonly policy: PolicyApi
  readonly now: () => number
  readonly newId: () => string
  readonly afterCommitDelay: Delay
  readonly isTracing: boolean
  readonly snapshotEvery: number
}

/** What the steps of one running actor share. */
export interface Run extends Pick<Task, "background" | "isOwner"> {
  readonly services: Services
  readonly claim: Claim
  readonly journal: Journal
  /** The text of the reply in flight, which a stopped turn keeps. */
  streamed: string
  /** The turn and the model name for which the recorded model was last resolved. */
  resolvedFor: string | undefined
}
