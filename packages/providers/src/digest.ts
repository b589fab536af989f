import { hash } from "node:crypto"

/** A short hash of some content and of all that came before it, so a growing conversation is hashed only once. */
export const chain = (previous: string, content: string): string => hash("sha256", previous + content).slice(0, 16)

/** How many items at the start of two lists are the very same objects. */
export const sharedLength = (a: ReadonlyArray<unknown>, b: ReadonlyArray<unknown>): number => {
  const limit = Math.min(a.length, b.length)
  let length = 0
  while (length < limit && a[length] === b[length]) length++
  return length
}

/** The same JSON whatever order the keys were made in. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (_, field: unknown) =>
    typeof field === "object" && field !== null && !Array.isArray(field)
      ? Object.fromEntries(Object.entries(field).sort(([a], [b]) => (a < b ? -1 : 1)))
      : field
  )
