import { isObject } from "@noeta/config/keys"
import { type Validator, validatorOf } from "@noeta/plugins/structured-output/validator"
import type { JsonObject } from "@noeta/protocol/model"
import * as Eager from "@noeta/runtime/eager"
import { describeIssues, jsonSchemaOf } from "@noeta/runtime/tool"
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { InvalidOptionsError } from "./errors.ts"
import { callNow } from "./extensions/context.ts"

/** A Standard Schema such as zod's, an Effect Schema, or a JSON Schema. It must describe an object. */
export type ObjectSchema = StandardSchemaV1 | Schema.Schema.AnyNoContext | JsonObject

/** What a schema gives. A JSON Schema says nothing to the compiler. */
export type Infer<S> = S extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<S>
  : S extends Schema.Schema.Any
    ? Schema.Schema.Type<S>
    : Record<string, unknown>

export type AnswerOf<S> = S extends undefined ? string : Infer<S>

/** What the model is told to send, and the check of what it sent, which fails with the reason. */
export interface Contract {
  readonly jsonSchema: JsonObject
  /** It may check at once, so what it gives is not kept for later. */
  readonly decode: (value: unknown) => Effect.Effect<unknown, string>
}

/** A copy of a value, as the store would give it back. */
export const asStored = <A>(value: A): A => (typeof value === "object" ? JSON.parse(JSON.stringify(value)) : value)

const attempt = <A>(work: () => A | Promise<A>): Effect.Effect<A, string> => Eager.mapError(callNow(work), String)

const describeIssue = ({ path = [], message }: StandardSchemaV1.Issue): string => {
  const keys = path.map((segment) => String(typeof segment === "object" ? segment.key : segment))
  return keys.length > 0 ? `${keys.join(".")}: ${message}` : message
}

const fromStandard = (
  { validate, vendor, jsonSchema }: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>,
  described: JsonObject | undefined
): Contract => {
  const converted = described ?? jsonSchema?.input({ target: "draft-2020-12" })
  if (!converted) throw new Error(`this ${vendor} schema cannot describe itself as a JSON Schema`)
  const { $schema: _, ...rest } = converted
  return {
    jsonSchema: rest,
    decode: (value) =>
      Eager.flatMap(
        attempt(() => validate(value)),
        (result) =>
          result.issues ? Effect.fail(result.issues.map(describeIssue).join("; ")) : Effect.succeed(result.value)
      )
  }
}

const fromEffectSchema = (schema: Schema.Schema.AnyNoContext): Contract => {
  const decode = ParseResult.decodeUnknown(schema, { errors: "all" })
  return {
    jsonSchema: jsonSchemaOf(schema),
    decode: (value) => {
      // A schema with no asynchronous part gives an Either.
      const result = decode(value)
      return Either.isEither(result) && Either.isRight(result)
        ? Effect.succeed(result.right)
        : Effect.mapError(result, describeIssues)
    }
  }
}

const fromJsonSchema = (jsonSchema: JsonObject): Contract => {
  let validate: Validator | undefined
  const load = async (): Promise<Validator> => (validate = await validatorOf(jsonSchema))
  return {
    jsonSchema,
    decode: (value) =>
      Eager.flatMap(
        attempt(() => (validate ? validate(value) : load().then((loaded) => loaded(value)))),
        (issues) => (issues ? Effect.fail(issues) : Effect.succeed(value))
      )
  }
}

const fromAny = (schema: ObjectSchema, described: JsonObject | undefined): Contract => {
  if (Schema.isSchema(schema)) return fromEffectSchema(schema as Schema.Schema.AnyNoContext)
  const standard = (schema as Partial<StandardSchemaV1> | undefined)?.["~standard"]
  if (standard) return fromStandard(standard, described)
  if (isObject(schema)) return fromJsonSchema(schema)
  throw new Error("expected a Standard Schema, an Effect Schema or a JSON Schema")
}

/** `described` is the JSON Schema of a Standard Schema whose library cannot produce one. */
export const contractOf = (field: string, schema: ObjectSchema, described?: JsonObject): Contract => {
  try {
    const contract = fromAny(schema, described)
    if (contract.jsonSchema["type"] !== "object") throw new Error("it must describe an object")
    return contract
  } catch (error) {
    throw new InvalidOptionsError(field, (error as Error).message)
  }
}
