/** Text that every provider and store accepts: no lone surrogate and no NUL. */
export const wellFormed = (value: string): string =>
  (value.includes("\0") ? value.replaceAll("\0", "\uFFFD") : value).toWellFormed()

/** The same for every string in a JSON value. */
export const wellFormedJson = (value: unknown): unknown => {
  if (typeof value === "string") return wellFormed(value)
  if (Array.isArray(value)) return value.map(wellFormedJson)
  if (typeof value !== "object" || value === null) return value
  const copy: Record<string, unknown> = { ...value }
  for (const key of Object.keys(copy)) {
    const field = wellFormedJson(copy[key])
    const name = wellFormed(key)
    if (name !== key) delete copy[key]
    copy[name] = field
  }
  return copy
}

/** Whatever walks a value by recursion, such as `JSON.stringify`, would overflow the stack far below JSON's own limit. */
export const maxNesting = 500

export const nestsSafely = (value: unknown, depth: number = maxNesting): boolean =>
  typeof value !== "object" ||
  value === null ||
  (depth > 0 && Object.values(value).every((each) => nestsSafely(each, depth - 1)))

/** At most `length` UTF-16 units from the start, never ending inside a code point. */
export const clip = (value: string, length: number): string =>
  value.length <= length ? value : value.slice(0, length).replace(/[\uD800-\uDBFF]$/, "")

const reminderTag = /<(\/?\s*system-reminder)/gi

/** Keeps text from people and tools from posing as a note from the host. */
export const neutralise = (value: string): string => (value.includes("<") ? value.replace(reminderTag, "<\\$1") : value)

/** Marks text as the host's own words to the model. */
export const reminder = (value: string): string => `<system-reminder>\n${neutralise(value)}\n</system-reminder>`

// Line breaks and tabs are kept. A carriage return could overwrite a line, so it is kept only before a line feed.
const control = /\r(?!\n)|[^\P{Cc}\t\r\n]|[\u202A-\u202E\u2066-\u2069]/gu

/** Spells out the characters that a terminal would obey. In JSON text the spelling means the same. */
export const harmless = (text: string): string =>
  text.replace(control, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)
