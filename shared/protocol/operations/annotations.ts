import { z } from 'zod';
import { nameSchema } from '../../base/names.js';
import { listUpTo, memberAnnotates, memberWrites, nothing, type Operation, textUpTo } from '../operation.js';
import { textAddress as address, conflictsSchema, handleOperations } from './handles.js';

const { base, read, proposed, format } = handleOperations['text.rewrite'].input.shape;

const characterId = z.object({ client: z.int().nonnegative(), clock: z.int().nonnegative() });

/** A passage, by the ids of its first and last characters. */
export const anchorSchema = z.object({
  quote: z.string(),
  first: characterId,
  last: characterId,
  /** How many records of moves the text had. Those are about text that had left the passage already. */
  moves: z.int().nonnegative().optional(),
  /** In rich text: how far its ends are from those characters, where they lie in Markdown's syntax. */
  shift: z.object({ from: z.int(), to: z.int() }).optional(),
  /** In rich text: whether the quote stood there once, so that it is the same passage if it is typed again elsewhere. */
  once: z.boolean().optional(),
  /** In rich text: whether it was quoted without the Markdown in it. */
  plain: z.boolean().optional(),
});

export const sideSchema = z.enum(['after', 'before']);

/** The id of a thread, a comment, a suggestion or a group. */
export const annotationId = z.string().regex(/^[\w-]{1,64}$/, 'use 1 to 64 letters, digits, "_" or "-"');

export const noteSchema = textUpTo('suggestionNoteLength').optional();

const passage = z.object({ from: z.int(), to: z.int(), text: z.string() });

export const versionSchema = z.object({ number: z.int(), text: z.string(), author: z.string(), time: z.number() });

export const approvalSchema = z.object({
  by: z.string(),
  time: z.number(),
  changed: z.boolean().describe('Whether the text now differs from the one that was approved.'),
});

export const threadSchema = z.object({
  id: z.string(),
  quote: z.string().optional().describe('The passage as it was when the thread began.'),
  passage: passage.optional().describe('That passage now.'),
  comments: z.array(z.object({ author: z.string(), text: z.string(), time: z.number() })).readonly(),
  resolved: z.boolean(),
  resolvedBy: z.string().optional(),
});

export const suggestionSchema = z.object({
  id: z.string(),
  author: z.string(),
  time: z.number(),
  base: z.string().describe('The passage as its author read it.'),
  current: z.string().describe('The passage as it was when the suggestion was stored.'),
  proposed: z.string(),
  passage: passage.optional().describe('What accepting it would replace now.'),
  index: z.int().describe('Where that is, or where the proposed text would be inserted.'),
  note: z.string().optional(),
  group: z.string().optional().describe('The same for all suggestions of one text.suggest.'),
  conflict: z.boolean().describe('Whether its author had not seen a change to the same passage.'),
  stale: z.boolean().describe('Whether its passage has changed since it was stored.'),
});

const quote = z.string().optional().describe('A passage that stands once in the text.');
const FOR_REPLICAS = "For replicas: the passage by its characters' ids, in place of a quote.";
const note = noteSchema.describe('Why, for whoever decides.');
const ids = z.array(z.string()).readonly();
const selection = {
  ids: listUpTo(z.string().max(64), 'listLength').optional().describe('Give these or "group".'),
  group: annotationId.optional().describe('All open suggestions of one text.suggest.'),
};
const annotate = { ...memberAnnotates, batchable: true } as const;

/** Comments and suggestions, on any text for which a feature keeps them. */
export const annotationOperations = {
  'text.suggest': {
    summary: 'Like text.rewrite, but the text stays as it is, and each change becomes a suggestion.',
    ...memberAnnotates,
    input: z.strictObject({ ...address, base, read, proposed, format, note }),
    output: z.object({
      group: z.string(),
      ids: ids.describe('The new suggestions. There are none if the text reads as proposed.'),
      conflicts: conflictsSchema.describe(
        'Passages that someone else changed since your reading. They are among the suggestions too.',
      ),
    }),
  },
  'suggestion.add': {
    summary: 'Suggest one change: new words for a passage, or with "" its removal.',
    ...annotate,
    input: z.strictObject({
      ...address,
      quote,
      anchor: anchorSchema.extend({ side: sideSchema.optional() }).optional().describe(FOR_REPLICAS),
      proposed: z.string(),
      note,
      replaces: annotationId.optional().describe('A suggestion of your own, which is withdrawn in the same step.'),
      salt: annotationId.optional().describe('For replicas, which work out the id from this and the change.'),
    }),
    output: z.object({ id: z.string() }),
  },
  'suggestion.accept': {
    summary: "Apply suggestions, all or none. The new words are their suggester's.",
    ...memberWrites,
    input: z.strictObject({
      ...address,
      ...selection,
      force: z.boolean().default(false).describe('Also replace passages that have changed since the suggestion.'),
      seen: listUpTo(z.object({ id: z.string(), passage: z.string() }), 'listLength')
        .default([])
        .describe('Passages as you saw them. A stale suggestion is accepted if its passage still reads so.'),
    }),
    output: z.object({ accepted: ids.describe('Without those that someone had accepted already.') }),
  },
  'suggestion.dismiss': {
    summary: 'Remove suggestions, and leave the text as it is. A commenter may remove only its own.',
    ...annotate,
    input: z.strictObject({ ...address, ...selection }),
    output: z.object({ dismissed: ids }),
  },
  'comment.add': {
    summary: 'Start a thread of comments on a passage of a text, or on all of it.',
    ...annotate,
    input: z.strictObject({
      ...address,
      text: z.string(),
      quote,
      anchor: anchorSchema.optional().describe(FOR_REPLICAS),
      thread: annotationId.optional().describe('The id of the new thread. By default it is random.'),
    }),
    output: z.object({ thread: z.string() }),
  },
  'comment.reply': {
    summary: 'Reply in a thread of comments.',
    ...annotate,
    input: z.strictObject({
      ...address,
      thread: z.string(),
      text: z.string(),
      id: annotationId.optional().describe('For replicas, which show a reply before it is stored.'),
    }),
    output: nothing,
  },
  'comment.resolve': {
    summary: 'Resolve a thread of comments, or with "resolved": false, reopen it.',
    ...annotate,
    input: z.strictObject({ ...address, thread: z.string(), resolved: z.boolean().default(true) }),
    output: nothing,
  },
  'comment.delete': {
    summary: "Delete a thread, or one member's comments. A commenter may delete only its own.",
    ...annotate,
    input: z.strictObject({
      ...address,
      thread: z.string().optional(),
      author: nameSchema.optional().describe("Only this member's comments, with the replies to threads that it began."),
    }),
    output: z.object({ deleted: z.int().describe('How many comments.') }),
  },
} as const satisfies Record<string, Operation>;
