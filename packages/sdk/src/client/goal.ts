import type { TasksError } from "@noeta/protocol/errors"
import { type ContentRef, text } from "@noeta/protocol/message"
import { type Effort, efforts } from "@noeta/protocol/model"
import type { ImageInput, Input } from "@noeta/protocol/requests"
import { type ConfigPatch, type PermissionMode, permissionModes } from "@noeta/protocol/task-config"
import { Tasks } from "@noeta/protocol/tasks"
import * as Effect from "effect/Effect"
import * as Encoding from "effect/Encoding"
import * as Schema from "effect/Schema"
import { fields, oneOf, satisfying, Text, Texts } from "../check.ts"

/** An image for the model: its bytes, the same in base64, or content that the store holds already. */
export type ImageBlock = { readonly type?: "image" | undefined } & (
  | { readonly mediaType: string; readonly data: Uint8Array | string }
  | { readonly ref: ContentRef }
)

/** A message for a task. The settings in it stay in force for later turns. */
export interface GoalRequest {
  readonly goal: string
  readonly images?: ReadonlyArray<ImageBlock> | undefined
  readonly modelSelector?: string | undefined
  readonly permissionMode?: PermissionMode | undefined
  readonly effort?: Effort | undefined
  /** The aliases of the outside MCP servers that the task may use. */
  readonly enabledMcp?: ReadonlyArray<string> | undefined
  /** A request that is repeated with the same key acts once. */
  readonly key?: string | undefined
}

export interface StartRequest extends GoalRequest {
  /** The main agent by default. */
  readonly agent?: string | undefined
  /** It is recorded with the task, for all its turns. */
  readonly workspaceDir?: string | undefined
  /** Random by default. */
  readonly taskId?: string | undefined
}

const Image = satisfying(
  "{ mediaType, data } or { ref }",
  (it) =>
    it?.ref?.hash ||
    (typeof it?.mediaType === "string" && (typeof it.data === "string" || it.data instanceof Uint8Array))
)

const goalFields = {
  images: Schema.Array(Image),
  modelSelector: Text,
  permissionMode: oneOf(permissionModes),
  effort: oneOf(efforts),
  enabledMcp: Texts,
  key: Text
}
export const GoalShape = fields(goalFields, { goal: Text })
export const StartShape = fields({ ...goalFields, agent: Text, workspaceDir: Text, taskId: Text }, { goal: Text })

const imageInput = (image: ImageBlock): Effect.Effect<ImageInput, TasksError, Tasks> => {
  const of = (mediaType: string, data: Uint8Array | string): ImageInput => ({
    type: "image",
    mediaType,
    data: typeof data === "string" ? data : Encoding.encodeBase64(data)
  })
  if (!("ref" in image)) return Effect.succeed(of(image.mediaType, image.data))
  return Tasks.pipe(
    Effect.flatMap((tasks) => tasks.content(image.ref.hash)),
    Effect.map(({ mediaType, bytes }) => of(mediaType, bytes))
  )
}

export const inputOf = ({ goal, images = [] }: GoalRequest): Effect.Effect<Input, TasksError, Tasks> =>
  images.length === 0
    ? Effect.succeed(goal)
    : Effect.map(Effect.forEach(images, imageInput), (blocks) => [text(goal), ...blocks])

export const settingsOf = ({ modelSelector, permissionMode, effort, enabledMcp }: GoalRequest): ConfigPatch =>
  Object.fromEntries(
    Object.entries({ model: modelSelector, permissionMode, effort, enabledMcp }).filter(
      ([, value]) => value !== undefined
    )
  )
