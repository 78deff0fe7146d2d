import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import { partitionSchema } from '../../base/names.js';
import {
  byName,
  countUpTo,
  jsonSchema,
  listUpTo,
  memberReads,
  type ObjectOf,
  type Operation,
  textUpTo,
} from '../operation.js';

/** A tag, or the id of something that can be found. */
export const labelSchema = (limit: 'noteIdLength' | 'tagLength'): z.ZodString =>
  textUpTo(limit)
    .min(1)
    .refine((text) => text.isWellFormed(), 'it holds half a character');

export const tagsSchema = listUpTo(labelSchema('tagLength'), 'tags');

const [METADATA_LENGTH, TOO_LONG] = atMost('metadataLength');

function fitsMetadata(metadata: unknown): boolean {
  try {
    return JSON.stringify(metadata).length <= METADATA_LENGTH;
  } catch {
    return false;
  }
}

/** Facts about a note, as JSON values by name. */
export const metadataSchema = byName(jsonSchema)
  .refine(fitsMetadata, `it is not JSON, or ${TOO_LONG}`)
  .meta(byName(jsonSchema).meta() ?? {});

/** What `recall` searches unless it is given other kinds. */
export const RECALLED_KINDS = ['note', 'snippet', 'draft'] as const;
/** Every kind but the turns of conversations. */
export const WRITTEN_KINDS = [...RECALLED_KINDS, 'document', 'title', 'topic', 'preamble', 'task'] as const;
const kindSchema = z.enum([...WRITTEN_KINDS, 'turn']);
const modeSchema = z.enum(['keyword', 'hybrid']);

const hitFields = {
  /** The text that was found, or one passage of it. */
  text: z.string(),
  /** Where it is stored, such as `shared`. */
  partition: z.string(),
  /** The member who wrote it, or most of it. */
  author: z.string(),
  /** Higher is better. It orders the results of one query and means nothing across queries. */
  score: z.number(),
  /** Whether the query's words found it, its meaning, or both. */
  match: z.enum(['keyword', 'meaning', 'both']),
  /** The cosine of its vector and the query's, if its meaning found it. */
  similarity: z.number().optional(),
  /** What kind of text it is. */
  kind: kindSchema,
  /** The id of the note, the snippet or the task; for a draft or a title, of its section. A document keeps its id when it is renamed. */
  id: z.string(),
  /** The section that a snippet, draft or title belongs to. */
  section: z.string().optional(),
  /** A document's present path. */
  path: z.string().optional(),
  /** From `search`: where `text` starts in the whole text, in UTF-16 units. Missing if only a path was found, or a task. */
  start: z.int().optional(),
  /** Where it ends, so that `whole.slice(start, end)` is `text`. */
  end: z.int().optional(),
  /** The line on which it starts, counted from 1. */
  line: z.int().optional(),
  /** The nearest heading over it within that text, without its marks. */
  heading: z.string().optional(),
  /** A note's tags, or a task's labels. */
  tags: z.array(z.string()).readonly(),
  /** Where its writer said that it came from. */
  source: z.string().optional(),
  /** When it was written, in milliseconds since 1970 by its writer's clock. */
  time: z.number().optional(),
  /** A note's metadata. */
  metadata: metadataSchema.optional(),
  /** When a note expires, in milliseconds since 1970. */
  expiresAt: z.number().optional(),
  /** The id of the note that has taken this one's place. */
  supersededBy: z.string().optional(),
  /** The conversation that a turn belongs to. */
  thread: z.string().optional(),
  /** How many messages were appended to that conversation before the turn. */
  position: z.int().optional(),
  /** A turn's role, such as `user`. */
  role: z.string().optional(),
  /** The `name` in a turn's message. */
  speaker: z.string().optional(),
  /** Set when `text` is one passage of something longer. */
  excerpt: z.literal(true).optional(),
};

/** One result of `search`. */
export type SearchHit = ObjectOf<typeof hitFields>;

export type RecalledKind = (typeof RECALLED_KINDS)[number];

/** One result of `recall`. */
export type Hit<Kind extends SearchHit['kind'] = RecalledKind> = SearchHit & {
  /** What kind of text it is. */
  readonly kind: Kind;
};

const searching = <Kinds extends z.ZodType>(kind: Kinds) =>
  ({
    ...memberReads,
    input: z.strictObject({
      query: z.string(),
      limit: countUpTo('recallResults').default(10),
      partitions: z.array(partitionSchema).readonly().optional(),
      tags: tagsSchema.optional(),
      metadata: metadataSchema.optional(),
      superseded: z.boolean().optional().describe('Also give the notes that others have superseded.'),
      thread: textUpTo('threadLength').optional().describe('Leave out the turns of other conversations.'),
      kinds: z.array(kind).readonly().optional(),
      mode: modeSchema.optional(),
    }),
    output: z.object({
      results: z.array(z.object({ ...hitFields, kind })).readonly(),
      mode: modeSchema,
      /** Why a server with embeddings could not search everything by meaning. */
      warning: z.string().optional(),
    }),
  }) as const;

/** Recall takes every kind too. Its type has only its own, so typed callers of `call` get results of only those. */
const recalledKindSchema = kindSchema as z.ZodType<RecalledKind, RecalledKind>;

export const searchOperations = {
  search: {
    summary:
      'Search the documents, the article, the tasks, the notes and the conversations that you may read. Each result says where its passage is.',
    ...searching(kindSchema),
  },
  'memory.recall': {
    summary: 'Search the notes, research snippets and drafts that you may read. The best results come first.',
    ...searching(recalledKindSchema),
  },
} as const satisfies Record<string, Operation>;
