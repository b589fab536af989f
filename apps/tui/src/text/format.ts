export const tokens = (count: number): string => {
  if (count < 1000) return String(Math.round(count))
  return count < 1e6 ? `${Number((count / 1000).toFixed(1))}k` : `${Number((count / 1e6).toFixed(1))}M`
}

export const duration = (millis: number): string => {
  const seconds = Math.max(0, Math.round(millis / 1000))
  if (seconds < 60) return `${seconds}s`
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`
}

export const ago = (millis: number): string => {
  const minutes = Math.floor(millis / 60_000)
  if (minutes < 1) return "just now"
  if (minutes < 60) return `${minutes}m ago`
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`
}

/** With the date, unless it is today's. */
export const clockTime = (at: number): string => {
  const [day, time] = [new Date(at).toDateString(), new Date(at).toTimeString().slice(0, 5)]
  return day === new Date().toDateString() ? time : `${time} on ${day.slice(0, 10)}`
}

/** A path from `cwd`, or else from `~`. */
export const shortPath = (path: string, { cwd, userHome }: { cwd?: string; userHome?: string | undefined }): string => {
  if (cwd && path.startsWith(`${cwd}/`)) return path.slice(cwd.length + 1)
  return userHome && `${path}/`.startsWith(`${userHome}/`) ? `~${path.slice(userHome.length)}` : path
}
