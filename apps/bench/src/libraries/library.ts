/** An agent on one library, with its store open. Its model calls the tool a given number of times, and then answers. */
export interface Agent {
  /** Runs one task to its answer. */
  readonly run: (index: number) => Promise<string>
  readonly close: () => Promise<void>
}

export interface Setup {
  /** The directory from which the library is loaded. */
  readonly from: string
  /** An empty directory, for the store. */
  readonly directory: string
  readonly steps: number
  /** The tool's body. */
  readonly probe: () => Promise<string>
}

export type Library = (setup: Setup) => Promise<Agent>

export const finalAnswer = "done"
