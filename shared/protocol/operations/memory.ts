import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { partitionSchema } from '../names.js';
import type { Operation } from './operation.js';

const label = (max: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(max)
    .refine((text) => text.isWellFormed(), 'it holds half a character');

export const noteIdSchema = label(INPUT_LIMITS.noteIdLength);
export const tagsSchema = z.array(label(INPUT_LIMITS.tagLength)).max(INPUT_LIMITS.tags).readonly();

export const newNoteSchema = z.strictObject({
  text: z.string().regex(/\S/, 'a note needs some text'),
  tags: tagsSchema.optional(),
  source: z.string().max(INPUT_LIMITS.sourceLength).optional(),
  id: noteIdSchema.optional(),
});

const kindSchema = z.enum(['note', 'snippet', 'draft']);
const modeSchema = z.enum(['keyword', 'hybrid']);

const hitSchema = z.object({
  text: z.string(),
  partition: z.string(),
  author: z.string(),
  /** Higher is better. It orders the results of one query and means nothing across queries. */
  score: z.number(),
  /** Whether the query's words found it, its meaning, or both. */
  match: z.enum(['keyword', 'meaning', 'both']),
  /** The cosine of its vector and the query's, if its meaning found it. */
  similarity: z.number().optional(),
  kind: kindSchema,
  /** Of the note or the snippet; for a draft, of its section. */
  id: z.string(),
  section: z.string().optional(),
  tags: z.array(z.string()).readonly(),
  source: z.string().optional(),
  time: z.number().optional(),
  /** Set when `text` is one passage of something longer. */
  excerpt: z.literal(true).optional(),
});

export type Hit = Readonly<z.infer<typeof hitSchema>>;

/** By default the caller's private partition. */
const home = partitionSchema.optional();

export const memoryOperations = {
  'memory.remember': {
    summary: 'Keep a note for later recall, by default in your private partition. A given id replaces that note.',
    access: 'member',
    effect: 'write',
    input: newNoteSchema.extend({ partition: home }),
    output: z.object({ id: z.string(), partition: z.string() }),
  },
  'memory.forget': {
    summary: 'Remove the note with an id, or the notes that have all of some tags.',
    access: 'member',
    effect: 'write',
    input: z
      .strictObject({ partition: home, id: noteIdSchema.optional(), tags: tagsSchema.optional() })
      .refine(({ id, tags }) => (id === undefined) !== (tags === undefined), 'give either an id or tags'),
    output: z.object({ forgotten: z.int() }),
  },
  'memory.recall': {
    summary: 'Search the notes, research snippets and drafts that you may read. The best results come first.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      query: z.string(),
      limit: z.int().min(1).max(INPUT_LIMITS.recallResults).default(10),
      partitions: z.array(partitionSchema).readonly().optional(),
      tags: tagsSchema.optional(),
      kinds: z.array(kindSchema).readonly().optional(),
      mode: modeSchema.optional(),
    }),
    output: z.object({
      results: z.array(hitSchema).readonly(),
      mode: modeSchema,
      /** Why a server with embeddings could not search everything by meaning. */
      warning: z.string().optional(),
    }),
  },
  'memory.list': {
    summary: 'Read a page of the notes in a partition, oldest first. There is more while "next" is below "length".',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      partition: partitionSchema.optional().describe('By default your private partition.'),
      from: z.int().nonnegative().default(0),
      limit: z
        .int()
        .min(1)
        .max(INPUT_LIMITS.pageLength)
        .nullable()
        .default(100)
        .describe('With null, all of them. Pages shift when a note is replaced or forgotten between them.'),
    }),
    output: z.object({
      notes: z.array(
        z.object({
          id: z.string(),
          text: z.string(),
          tags: z.array(z.string()).readonly(),
          source: z.string().optional(),
          time: z.number(),
          author: z.string(),
        }),
      ),
      next: z.int(),
      length: z.int(),
    }),
  },
} as const satisfies Record<string, Operation>;
