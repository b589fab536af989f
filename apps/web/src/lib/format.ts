const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 })
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" })

export const shortCount = (value: number): string => compact.format(value)

export const percent = (part: number, whole: number): string => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`

export const duration = (millis: number): string => {
  if (millis < 1) return "<1 ms"
  if (millis < 999.5) return `${Math.round(millis)} ms`
  if (millis < 59_950) return `${(millis / 1000).toFixed(1)} s`
  const seconds = Math.round(millis / 1000)
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`
}

const ages = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000]
] as const

export const age = (millis: number): string => {
  const unit = ages.find(([, size]) => millis >= size)
  return unit ? `${Math.floor(millis / unit[1])}${unit[0]}` : "now"
}

export const dateAndTime = (at: number): string => clock.format(at)

export const folderName = (path: string): string => path.split("/").findLast(Boolean) ?? path

export const relativePath = (path: string, cwd: string): string =>
  path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path

/** Spells out the characters that reorder text, with which a command or a change could pass for another. */
export const inWrittenOrder = (text: string): string =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`)

export const json = (value: unknown): string => JSON.stringify(value, null, 2) ?? ""

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
