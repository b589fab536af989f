/** A whole number, with commas. `toLocaleString` would first load the locale data, which slows a start. */
export const count = (value: number): string => value.toFixed().replace(/\B(?=(\d{3})+$)/g, ",")

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`

/** Below ten cents, where single requests lie, whole cents would say too little. */
export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`
