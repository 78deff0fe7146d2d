import { z } from 'zod';
import { keySchema, nameSchema, partitionSchema } from '../../base/names.js';
import { countUpTo, jsonSchema, memberReads, type Operation } from '../operation.js';
import { documentAddress, partitionStateSchema, textAddress } from './handles.js';

export const checkpointNameSchema = keySchema
  .min(1, 'a checkpoint needs a name')
  .refine((name) => !/^\d+$/.test(name), 'a name of digits alone would read as a revision');

/** A revision, a checkpoint's name, or the last revision made at or before a time in milliseconds since 1970. */
export const pointSchema = z.union([z.int().nonnegative(), keySchema, z.strictObject({ time: z.number() })], {
  error: "give a revision, a checkpoint's name or { time }",
});
export type Point = z.infer<typeof pointSchema>;

/** A member's name, or one such as `@admin`. */
export const authorSchema = z.union([nameSchema, z.string().regex(/^@[a-z]+$/)]);

export const momentSchema = z.object({ revision: z.number(), time: z.number() });

const address = {
  partition: partitionSchema,
  name: z.string(),
  /** The present path of the document that it is about. A text whose name is that path has none. */
  path: z.string().optional(),
  /** With `path`, that document's id. */
  document: z.string().optional(),
};
const editsOf = <T extends z.ZodType>(content: T) =>
  z.array(z.object({ index: z.number(), before: content, after: content })).readonly();

/** Edits are ascending, and their indexes are into the text or list as it was before any of them. */
const differenceSchema = z.discriminatedUnion('kind', [
  z.object({
    ...address,
    kind: z.enum(['value', 'map']),
    key: z.string().optional(),
    before: jsonSchema.optional(),
    after: jsonSchema.optional(),
    /** The write lost to a concurrent one, so `after` is what it would have been. */
    lost: z.literal(true).optional(),
  }),
  z.object({ ...address, kind: z.literal('counter'), before: z.number(), after: z.number() }),
  z.object({ ...address, kind: z.literal('list'), edits: editsOf(z.array(jsonSchema).readonly()) }),
  z.object({ ...address, kind: z.literal('text'), edits: editsOf(z.string()) }),
  /** A root that no handle uses. */
  z.object({ ...address, kind: z.literal('doc') }),
  /** The partition was purged, and its history begins here. The name is empty. */
  z.object({ ...address, kind: z.literal('purge') }),
]);
/** How one name in a partition differs between two points. `kind` says which fields it has. */
export type Difference = Readonly<z.infer<typeof differenceSchema>>;

const historyEntrySchema = differenceSchema.and(
  z.object({ ...momentSchema.shape, author: z.string(), operation: z.string().nullable() }),
);
/** What one member did to one name in one commit. `operation` is null for a merging write. */
export type HistoryEntry = Readonly<z.infer<typeof historyEntrySchema>>;

const spanSchema = z.object({ from: z.number(), to: z.number(), text: z.string(), author: z.string() });
/** A stretch of a text that one member wrote. `from` and `to` are indexes into the text, and `to` is exclusive. */
export type Span = Readonly<z.infer<typeof spanSchema>>;

const filter = {
  partition: partitionSchema.optional(),
  name: keySchema.optional(),
  prefix: keySchema.optional(),
  ...documentAddress,
};

export const historyOperations = {
  'history.list': {
    summary: 'List who changed what after one point and up to another, oldest first. Pass "next" as "since" to go on.',
    ...memberReads,
    input: z.strictObject({
      since: pointSchema.optional(),
      until: pointSchema.optional(),
      member: authorSchema.optional(),
      ...filter,
      /** A page ends with the commit that reaches this many entries, and may end sooner. */
      limit: countUpTo('historyPageLength').default(200),
    }),
    output: z.object({ entries: z.array(historyEntrySchema), next: z.number(), more: z.boolean() }),
  },
  'history.diff': {
    summary: 'Give the net difference between two points. The second is now by default.',
    ...memberReads,
    input: z.strictObject({ from: pointSchema, to: pointSchema.optional(), ...filter }),
    output: z.object({ from: momentSchema, to: momentSchema, differences: z.array(differenceSchema) }),
  },
  'history.read': {
    summary: 'Read all that a partition held at a revision, a time or a checkpoint.',
    ...memberReads,
    input: z.strictObject({ at: pointSchema, partition: partitionSchema.default('shared') }),
    output: z.object({ at: momentSchema, state: partitionStateSchema }),
  },
  'history.at': {
    summary: 'Give partitions as they were at a point, as Yjs updates in base64 with their authors.',
    ...memberReads,
    input: z.strictObject({ at: pointSchema, partitions: z.array(partitionSchema).readonly().optional() }),
    output: z.object({
      at: momentSchema,
      parts: z.array(
        z.object({
          partition: partitionSchema,
          authors: z.array(z.tuple([z.number(), z.string()]).readonly()).readonly(),
          /** Applied in order. */
          updates: z.array(z.string()).readonly(),
        }),
      ),
      /** The partitions that were purged later, and when. */
      purged: z.array(z.object({ partition: partitionSchema, revision: z.number() })),
    }),
  },
  'text.blame': {
    summary: "Give a text's spans by author, now or at a point.",
    ...memberReads,
    input: z.strictObject({
      ...textAddress,
      at: pointSchema.optional(),
    }),
    output: z.object({ spans: z.array(spanSchema).readonly() }),
  },
} as const satisfies Record<string, Operation>;
