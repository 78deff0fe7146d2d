import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { nameSchema } from '../names.js';
import { nothing, type Operation } from './operation.js';

const section = { section: nameSchema, key: z.string().optional() };
const moved = z.object({ from: z.string(), to: z.string() });

export const articleOperations = {
  'article.send': {
    summary: "Send an event to the article's machine.",
    access: 'editor',
    effect: 'write',
    input: z.strictObject({ event: z.string() }),
    output: moved,
  },
  'section.send': {
    summary: 'Send an event to a section\'s machine. "approve" needs the draft that was read, or its revision.',
    access: 'editor',
    effect: 'write',
    input: z.strictObject({
      section: nameSchema,
      /** Where the section is stored. With it, the event cannot reach a later section of the same id. */
      key: z.string().optional(),
      event: z.string(),
      draft: z.string().optional().describe('To approve: the draft that you read. Give this or "read".'),
      read: z.int().nonnegative().optional().describe('To approve: the revision at which you read the draft.'),
    }),
    output: moved,
  },
  'section.fail': {
    summary: 'Record that work on a section was given up. Workers then skip it until it is retried or moves.',
    access: 'editor',
    effect: 'write',
    input: z.strictObject({
      ...section,
      status: z.string().describe('The status in which the work failed.'),
      message: z.string().max(INPUT_LIMITS.failureLength),
      attempts: z.int().positive().default(1),
    }),
    output: nothing,
  },
  'section.retry': {
    summary: "Clear a section's failure, so that workers take it again.",
    access: 'editor',
    effect: 'write',
    input: z.strictObject(section),
    output: nothing,
  },
  'article.import': {
    summary: 'Make a Markdown text the article of a workspace that has none.',
    access: 'editor',
    effect: 'write',
    input: z.strictObject({
      markdown: z.string(),
      /** The topic, if neither the workspace nor the text has one. */
      fallbackTopic: z.string().optional(),
    }),
    output: z.object({ sections: z.array(z.string()) }),
  },
  'article.export': {
    summary: 'Give the article as Markdown.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ markdown: z.string() }),
  },
} as const satisfies Record<string, Operation>;
