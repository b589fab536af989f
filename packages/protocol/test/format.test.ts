import { count, dollars, plural } from "@noeta/protocol/views/format"
import { expect, it } from "vitest"

it("groups digits as American English does", () => {
  for (const value of [0, 7, 999, 1000, 12_345, 200_000, 1_048_576, -123, -123_456])
    expect(count(value)).toBe(value.toLocaleString("en-US"))
  expect([plural(1, "call"), plural(1200, "call")]).toEqual(["1 call", "1,200 calls"])
})

it("shows fractions of a cent only in small costs", () => {
  expect([0, 0.0004, 0.01324, 0.1, 12.5].map(dollars)).toEqual(["$0.00", "$0.0004", "$0.0132", "$0.10", "$12.50"])
})
