const formats = new Map<string, Intl.DateTimeFormat>()

/** Throws a `RangeError` for an unknown zone. */
export const formatFor = (timeZone: string): Intl.DateTimeFormat => {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short" })
  formats.set(timeZone, format)
  return format
}

/** The machine's own zone does without `Intl`, which is slow to load. */
const formatDate = (millis: number, timeZone: string | undefined): string =>
  timeZone === undefined
    ? new Date(millis - new Date(millis).getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
    : formatFor(timeZone).format(millis)

let latest: { readonly second: number; readonly timeZone: string | undefined; readonly date: string } | undefined

/** `YYYY-MM-DD`. Every step asks, and a date never changes within a second. */
export const dateAt = (millis: number, timeZone: string | undefined): string => {
  const second = Math.floor(millis / 1000)
  if (latest?.second !== second || latest.timeZone !== timeZone)
    latest = { second, timeZone, date: formatDate(millis, timeZone) }
  return latest.date
}
