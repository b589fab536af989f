const forShortRuns = [
  // Left alone, the optimising compiler takes a second core and several megabytes during start-up.
  // These hold it back, and unlike a larger interrupt budget, leave the baseline compiler its turn.
  "--ticks-before-optimization=300",
  "--max-bytecode-size-for-early-opt=0",
  // Most functions run once a step, and would otherwise go without inline caches for their first steps.
  "--no-lazy-feedback-allocation"
]

/** V8 renames its flags between versions, and Node refuses to start with one that it does not know. */
export const tuningFlags: ReadonlyArray<string> = process.versions.v8.startsWith("11.") ? forShortRuns : []
