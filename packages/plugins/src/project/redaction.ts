import { readFileSync, statSync } from "node:fs"
import { resolve } from "node:path"
import type { HostApi } from "@noeta/config/host"
import { redactionMark } from "@noeta/config/secrets"
import { type ContentBlock, text } from "@noeta/protocol/message"
import type { ToolAction } from "@noeta/runtime/guards"
import type { ToolResult } from "@noeta/runtime/tool"

const maxCheckedBytes = 8 * 1024 * 1024

const redactJson = (redact: HostApi["redact"], value: unknown): unknown => {
  if (typeof value === "string") return redact(value)
  if (Array.isArray(value)) return value.map((item) => redactJson(redact, item))
  if (typeof value !== "object" || value === null) return value
  const copy: Record<string, unknown> = { ...value }
  for (const key of Object.keys(copy)) copy[key] = redactJson(redact, copy[key])
  return copy
}

const redactBlock = (redact: HostApi["redact"], block: ContentBlock): ContentBlock =>
  block.type === "text" ? text(redact(block.text)) : (redactJson(redact, block) as ContentBlock)

export const redactResult = (redact: HostApi["redact"], result: ToolResult): ToolResult => {
  const { content, meta } = result
  const clean = {
    ...result,
    content: typeof content === "string" ? redact(content) : content.map((block) => redactBlock(redact, block))
  }
  return meta === undefined ? clean : { ...clean, meta: redactJson(redact, meta) }
}

/** The model read a file with a credential blanked out. Writing that text back would destroy the credential. */
export const overwritesSecret = (redact: HostApi["redact"], cwd: string, { access, input }: ToolAction): boolean =>
  !!access?.writes?.length &&
  JSON.stringify(input).includes(redactionMark) &&
  access.writes.some((path) => {
    const stats = statSync(resolve(cwd, path), { throwIfNoEntry: false })
    const held = stats?.isFile() && stats.size <= maxCheckedBytes ? readFileSync(resolve(cwd, path), "utf8") : ""
    return redact(held) !== held
  })
