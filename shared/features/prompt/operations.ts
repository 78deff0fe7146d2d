import { z } from 'zod';
import { nameSchema } from '../../base/names.js';
import { conditionSchema } from '../../protocol/condition.js';
import { memberReads, type Operation } from '../../protocol/operation.js';
import { pointSchema } from '../../protocol/operations/history.js';
import { maxTokensSchema, promptOptionsSchema, promptSchema } from './prompt.js';

const { omitted } = promptSchema.shape;
const strings = z.array(z.string()).readonly();

export const promptOperations = {
  'context.build': {
    summary: 'Build your prompt from all that you may read, as text and as chat messages, within a budget of tokens.',
    ...memberReads,
    input: promptOptionsSchema.extend({
      member: nameSchema.optional().describe('With the admin key: whose context to build.'),
      at: pointSchema.optional().describe('Build it as it was at this revision, time or checkpoint.'),
    }),
    output: promptSchema.extend({
      at: z.int().describe('The revision that it shows.'),
      version: z
        .string()
        .optional()
        .describe('If it shows texts: what a model passes to the tools to rewrite or approve one.'),
    }),
  },
  'context.changes': {
    summary: 'Say briefly what others have changed since a revision. Pass "next" as "since" the next time.',
    ...memberReads,
    input: z.strictObject({
      since: conditionSchema.shape.revision,
      paths: conditionSchema.shape.reads.describe('Only this state, such as "shared:notes".'),
      maxTokens: maxTokensSchema.min(50).default(1000),
    }),
    output: z.object({ text: z.string(), changed: strings, unread: strings, omitted, next: z.int() }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof promptOperations> {}
}
