import type { ToolSpec } from "@noeta/protocol/model"
import { weakMemo } from "@noeta/protocol/weak-memo"
import { chain } from "../digest.ts"
import type { Traits } from "../traits.ts"

/** A name that every provider takes. It depends on no other tool, so adding one changes no earlier bytes. */
export const wireName = (name: string): string => {
  if (/^[a-z_][\w-]{0,63}$/i.test(name)) return name
  const readable = name.replace(/[^\w-]/g, "_").replace(/^(?![a-z_])/i, "_")
  return `${readable.slice(0, 55)}_${chain("", name).slice(0, 8)}`
}

export const toolNamesOf = weakMemo(
  (tools: ReadonlyArray<ToolSpec>): ReadonlyMap<string, string> =>
    new Map(tools.map(({ name }) => [wireName(name), name]))
)

export const wireId = (id: string, { callIdLength }: Traits): string =>
  !callIdLength && /^[\w-]{1,40}$/.test(id) ? id : chain("", id).slice(0, callIdLength)
