import { statSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { InvalidOptionsError } from "./errors.ts"

const problemOf = ({ _tag, message }: ParseResult.ArrayFormatterIssue): string =>
  _tag === "Unexpected" ? message.replace("is unexpected, expected:", "is not known; the fields are") : message

/** Throws for the first field that is wrong, or that the schema does not have. */
export const check = (name: string, schema: Schema.Schema.AnyNoContext, value: unknown): void => {
  const result = ParseResult.validateEither(schema)(value, { onExcessProperty: "error" })
  if (Either.isRight(result)) return
  // Each member of a union reports its own issue, and the deepest is about the member that was meant.
  const issue = ParseResult.ArrayFormatter.formatIssueSync(result.left).reduce((deepest, other) =>
    other.path.length > deepest.path.length ? other : deepest
  )
  throw new InvalidOptionsError([name, ...issue.path].join("."), problemOf(issue))
}

/** Runs code that checks options, with its complaint as a typed failure. */
export const checking = <A>(evaluate: () => A): Effect.Effect<A, InvalidOptionsError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(evaluate())
    } catch (error) {
      return error instanceof InvalidOptionsError ? Effect.fail(error) : Effect.die(error)
    }
  })

/** Any value for which `test` holds. The message never quotes the value, which may hold a key. */
export const satisfying = (expected: string, test: (value: any) => unknown): Schema.Schema<unknown> =>
  Schema.Unknown.pipe(Schema.filter((value) => Boolean(test(value)) || `expected ${expected}`))

export const oneOf = (values: ReadonlyArray<string>): Schema.Schema<unknown> =>
  satisfying(`one of ${values.join(", ")}`, (value) => values.includes(value))

export const withMethod = (expected: string, ...names: ReadonlyArray<string>): Schema.Schema<unknown> =>
  satisfying(expected, (value) => names.some((name) => typeof value?.[name] === "function"))

export const Callback = satisfying("a function", (value) => typeof value === "function")
export const Text = satisfying("text that is not blank", (value) => typeof value === "string" && value.trim())
export const Texts = Schema.Array(Text)
export const Count = satisfying("a whole number above 0", (value) => Number.isSafeInteger(value) && value > 0)
export const Labels = Schema.Record({ key: Schema.String, value: Schema.String })

/** A struct in which every field may be left out, but for those of `required`. */
export const fields = (
  optional: Readonly<Record<string, Schema.Schema.AnyNoContext>>,
  required: Readonly<Record<string, Schema.Schema.AnyNoContext>> = {}
): Schema.Schema.AnyNoContext =>
  Schema.Struct({
    ...required,
    ...Object.fromEntries(Object.entries(optional).map(([name, schema]) => [name, Schema.optional(schema)]))
  })

export const directoryAt = (field: string, path: string): string => {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path)
  throw new InvalidOptionsError(field, `${path} is not a directory`)
}
