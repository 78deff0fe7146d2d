import { z } from 'zod';
import { partitionSchema } from '../../base/names.js';
import { countUpTo, memberReads, memberWrites, type Operation } from '../../protocol/operation.js';
import { tagsSchema } from '../../protocol/operations/search.js';
import { newNoteSchema, noteFields, noteIdSchema } from './notes.js';

/** By default the caller's private partition. */
const home = partitionSchema.optional();

export const noteOperations = {
  'memory.remember': {
    summary: 'Keep a note for later recall, by default in your private partition. A given id replaces that note.',
    ...memberWrites,
    batchable: true,
    input: newNoteSchema.extend({ partition: home }),
    output: z.object({ id: z.string(), partition: z.string() }),
  },
  'memory.similar': {
    summary:
      'Find the few current notes of a partition that say much the same as a text, which it may correct or repeat.',
    ...memberReads,
    input: z.strictObject({ text: z.string(), partition: home }),
    output: z.object({ notes: z.array(z.object(noteFields)) }),
  },
  'memory.forget': {
    summary: 'Remove the note with an id, the notes that have all of some tags, or those that have expired.',
    ...memberWrites,
    batchable: true,
    input: z
      .strictObject({
        partition: home,
        id: noteIdSchema.optional(),
        tags: tagsSchema.optional(),
        expired: z.literal(true).optional(),
      })
      .refine(
        ({ id, tags, expired }) => [id, tags, expired].filter(Boolean).length === 1,
        'give either an id or tags, or expired',
      ),
    output: z.object({ forgotten: z.int() }),
  },
  'memory.list': {
    summary: 'Read a page of the notes in a partition, oldest first. There is more while "next" is below "length".',
    ...memberReads,
    input: z.strictObject({
      partition: partitionSchema.optional().describe('By default your private partition.'),
      from: z.int().nonnegative().default(0),
      limit: countUpTo('pageLength')
        .nullable()
        .default(100)
        .describe('With null, all of them. Pages shift when a note is replaced or forgotten between them.'),
    }),
    output: z.object({ notes: z.array(z.object(noteFields)), next: z.int(), length: z.int() }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof noteOperations> {}
}
