import { z } from 'zod';
import { nameSchema, partitionSchema } from '../../base/names.js';
import { pathSchema } from '../../protocol/condition.js';
import { countUpTo, type ObjectOf } from '../../protocol/operation.js';
import { WRITTEN_KINDS } from '../../protocol/operations/search.js';
import type { Parsed } from '../../protocol/operations/table.js';
import { partSchema } from './block.js';
import { chatMessageSchema, threadSchema } from './chat.js';

export const maxTokensSchema = countUpTo('promptTokens');

export const promptOptionsSchema = z.strictObject({
  maxTokens: maxTokensSchema.default(8000),
  instructions: z.string().optional().describe('Your own words for the start of the prompt. They are never cut.'),
  section: nameSchema.optional().describe('The id of the section in focus.'),
  document: z
    .string()
    .optional()
    .describe('The path of the document in focus, shown with its open comments and suggestions.'),
  partition: partitionSchema.optional().describe('Where that document is. By default "shared".'),
  thread: threadSchema.optional().describe('The conversation to show. With it, messages of other threads stay out.'),
  query: z.string().optional().describe('Adds the passages that a search finds for it.'),
  state: z
    .array(pathSchema)
    .readonly()
    .optional()
    .describe('Only this state, such as "shared:notes" or "team/editors".'),
  portableIds: z
    .boolean()
    .optional()
    .describe('Gives tool calls ids that every provider takes, for a conversation that another one began.'),
  parts: z.array(partSchema).readonly().optional().describe('Only these parts.'),
});
export type PromptOptions = z.output<typeof promptOptionsSchema>;

const omissionSchema: z.ZodType<Omission> = z.object({
  part: z.string(),
  name: z.string(),
  reason: z.enum(['budget', 'cut', 'unanswered', 'offline']),
  count: z
    .int()
    .optional()
    .describe('Given if it stands for this many entries at the far end of something long, which are not named.'),
});

/** Something that a prompt leaves out or cuts short. */
export type Omission = {
  /** The part of the prompt that it belongs to, such as `state`. */
  readonly part: string;
  /** Which entry of that part, such as a path or a message's id. */
  readonly name: string;
  /** `budget`: no space. `cut`: only its start is shown. `unanswered`: a tool call with no result. `offline`: no recall. */
  readonly reason: 'budget' | 'cut' | 'unanswered' | 'offline';
  /** Given if it stands for this many entries at the far end of something long, which are not named. */
  readonly count?: number | undefined;
};

const promptFields = {
  /** The whole prompt as one text. What other members wrote is quoted under their names. */
  text: z.string(),
  /**
   * The same as one system message and then turns that alternate, in the shape in which they were appended. It is frozen
   * like any read, but typed as Chat Completions wants it.
   */
  messages: z.array(chatMessageSchema),
  /** The tokens of `text` or of `messages`, whichever is more. It is never above `maxTokens`. */
  tokens: z.int(),
  /** Given if signed reasoning, which cannot be cut, takes `messages` over `maxTokens`: by how many tokens. */
  overBudget: z.int().optional(),
  /** What was left out or cut short, and why. */
  omitted: z.array(omissionSchema).readonly(),
  /** The ids of the unread messages that it shows. Building a prompt marks nothing as read. */
  unread: z.array(z.string()).readonly(),
  /** The paths of the state that it shows. A call with `ifUnchanged` is refused if others have changed one. */
  reads: z.array(z.string()).readonly(),
};
export const promptSchema = z.object(promptFields);

export interface Prompt extends ObjectOf<typeof promptFields> {}

/** How many turns a prompt recalls, and how many other results. */
export const RECALL_LIMIT = 8;

/**
 * The searches that a prompt needs. Turns have their own, or a long conversation would crowd out all else. Each asks for
 * more than is taken, since the prompt may show some already.
 */
export const searchesFor = ({ query = '', thread }: PromptOptions): Parsed<'search'>[] => [
  { query, kinds: WRITTEN_KINDS, limit: 3 * RECALL_LIMIT },
  { query, kinds: ['turn'], limit: 8 * RECALL_LIMIT, ...(thread !== undefined && { thread }) },
];

export const wantsRecall = ({ query, parts }: PromptOptions): boolean =>
  Boolean(query?.trim()) && (parts?.includes('notes') ?? true);
