import { z } from 'zod';
import {
  adminReads,
  adminWrites,
  countUpTo,
  listUpTo,
  nothing,
  type Operation,
  textUpTo,
} from '../../protocol/operation.js';

/** Storing a checkpoint or a write again changes nothing, so no answer is kept for each step of a graph. */
const adminRepeats = { access: 'admin', effect: 'repeatable' } as const;

const list = <T extends z.ZodType>(item: T): z.ZodReadonly<z.ZodArray<T>> => listUpTo(item, 'listLength');
const count = z.int().nonnegative();
const base64 = z.string().describe('Base64.');
const type = z.string().describe("The serializer's name for the format.");
const checkpointId = textUpTo('threadLength').min(1);
const valueId = z.string().regex(/^[\da-f]{16}\/[\da-f]{20}$/);
const place = { thread: z.string(), namespace: z.string().default('') };

const serialized = z.strictObject({ type, data: base64 });
const parts = z
  .array(z.union([base64, z.tuple([count, z.int().positive()]).readonly()]))
  .readonly()
  .describe('The bytes in order: new ones as base64, and stretches of "base" as [start, length].');
const sent = z.strictObject({ type, base: valueId.optional(), parts });
const reference = z.union([serialized, z.strictObject({ type, id: valueId })]);
const values = z
  .array(z.object({ id: valueId, base: valueId.optional(), parts }))
  .describe('The values that the answer names and you do not hold. A base is held, or comes earlier.');
const held = list(valueId).default([]).describe('The values that you have, which may then serve as bases.');
const stored = z.object({ ids: z.array(valueId.nullable()).describe('For each value, its id, unless it is small.') });

const labels = list(z.tuple([z.string(), z.union([z.string(), z.number(), z.boolean()])]).readonly()).default([]);
const write = z.object({ task: z.string(), channel: z.string(), value: reference });

const pointer = z.strictObject({ id: z.string(), head: count });
const entry = z.strictObject({ message: z.string().min(1), value: serialized });
const transcriptWrite = z.strictObject({
  ...pointer.shape,
  entries: z.array(entry).readonly().describe('The last entries up to "head", which this checkpoint adds.'),
  fork: pointer.optional().describe('The part of another transcript that this one begins with.'),
  carried: z.boolean().describe('The channel has no new version.'),
});

export type Serialized = z.output<typeof serialized>;
export type SentValue = z.output<typeof sent>;
export type Reference = z.output<typeof reference>;
export type SentValues = z.output<typeof values>;
export type Labels = z.output<typeof labels>;
export type Pointer = z.output<typeof pointer>;
export type TranscriptWrite = z.output<typeof transcriptWrite>;

export const langGraphOperations = {
  'langgraph.put': {
    summary: 'Store a LangGraph checkpoint. It fails with "stale" if the server lacks something that it builds on.',
    ...adminRepeats,
    input: z.strictObject({
      ...place,
      id: checkpointId,
      parent: checkpointId.optional(),
      checkpoint: serialized.describe("Without its channels' values."),
      metadata: serialized,
      labels: labels.describe('The pairs of the metadata that a list can filter by.'),
      replays: list(z.string()).default([]).describe("The channels that are rebuilt from its ancestors' writes."),
      channels: list(
        z.strictObject({
          name: z.string(),
          version: z.string().optional(),
          value: sent.optional().describe("Leave it out for the parent's value of the same version."),
          transcript: transcriptWrite.optional(),
        }),
      ),
    }),
    output: stored,
  },
  'langgraph.putWrites': {
    summary: 'Store what a task wrote after a checkpoint. An index that it has written stays, unless it is negative.',
    ...adminRepeats,
    input: z.strictObject({
      ...place,
      id: checkpointId,
      task: z.string(),
      path: z.string().default(''),
      writes: z.array(z.strictObject({ index: z.int(), channel: z.string(), value: sent })).readonly(),
    }),
    output: stored,
  },
  'langgraph.list': {
    summary: 'List checkpoints with their writes, newest first. A page may be short or empty, and still have a next.',
    ...adminReads,
    input: z.strictObject({
      thread: z.string().optional(),
      namespace: z.string().optional(),
      id: checkpointId.optional(),
      before: checkpointId.optional(),
      labels: labels.describe('Only checkpoints that have all of these.'),
      limit: countUpTo('pageLength').default(50),
      after: textUpTo('keyLength').optional().describe('The "next" of the page before.'),
      held,
    }),
    output: z.object({
      checkpoints: z.array(
        z.object({
          thread: z.string(),
          namespace: z.string(),
          id: z.string(),
          parent: z.string().optional(),
          checkpoint: serialized,
          metadata: serialized,
          channels: z.array(z.object({ name: z.string(), value: reference })),
          writes: z.array(write),
        }),
      ),
      values,
      next: z.string().nullable(),
    }),
  },
  'langgraph.replay': {
    summary: "For each channel, give the value that a checkpoint's nearest ancestor stores, and the writes since.",
    ...adminReads,
    input: z.strictObject({ ...place, id: checkpointId.optional(), channels: list(z.string()), held }),
    output: z.object({
      channels: z.array(z.object({ name: z.string(), seed: reference.optional(), writes: z.array(write) })),
      values,
    }),
  },
  'langgraph.transcript': {
    summary: "Read a transcript's entries up to a head, and say whether it has later ones.",
    ...adminReads,
    input: z.strictObject({ ...place, ...pointer.shape }),
    output: z.object({ entries: z.array(entry), later: z.boolean() }),
  },
  'langgraph.copy': {
    summary: "Copy a thread's checkpoints and writes to another thread.",
    ...adminWrites,
    input: z.strictObject({ thread: place.thread, target: place.thread }),
    output: nothing,
  },
  'langgraph.delete': {
    summary: 'Erase a thread, or all of it that the latest checkpoint of each namespace does not need.',
    ...adminWrites,
    input: z.strictObject({ thread: place.thread, keepLatest: z.boolean().default(false) }),
    output: nothing,
  },
  'langgraph.deleteRuns': {
    summary: 'Erase the checkpoints whose label "run_id" is one of these, unless a later checkpoint replays them.',
    ...adminWrites,
    input: z.strictObject({ runs: list(z.string()) }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof langGraphOperations> {}
}
