import { type ContentBlock, text } from "@noeta/protocol/message"
import type { ConfigPatch } from "@noeta/protocol/task-config"
import { wellFormed } from "@noeta/protocol/text"
import { pluginsWith } from "./hooks.ts"
import type { Plugin } from "./plugin.ts"

/** Text from outside, as it may enter the log: well-formed, and without what any plugin redacts. */
export const storedText = (plugins: ReadonlyArray<Plugin>, given: string): string =>
  wellFormed(pluginsWith(plugins, "redact").reduce((rest, { redact }) => redact!(rest) ?? rest, given))

export const storedBlocks = (
  plugins: ReadonlyArray<Plugin>,
  content: string | ReadonlyArray<ContentBlock>
): ReadonlyArray<ContentBlock> =>
  (typeof content === "string" ? [text(content)] : content).map((block) =>
    block.type === "text" ? { ...block, text: storedText(plugins, block.text) } : block
  )

/** The same for the prompts in a config. Those of agents are among its extensions. */
export const storedConfig = <Config extends ConfigPatch>(plugins: ReadonlyArray<Plugin>, config: Config): Config => {
  const { systemPrompt, appendSystemPrompt, extensions } = config
  const clean = (_: string, value: unknown): unknown => (typeof value === "string" ? storedText(plugins, value) : value)
  return { ...config, ...JSON.parse(JSON.stringify({ systemPrompt, appendSystemPrompt, extensions }, clean)) }
}
