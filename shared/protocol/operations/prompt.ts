import { z } from 'zod';
import { maxTokensSchema, omissionSchema, promptOptionsSchema, promptSchema } from '../../context/prompt.js';
import { conditionSchema } from '../condition.js';
import { nameSchema } from '../names.js';
import { pointSchema } from './history.js';
import type { Operation } from './operation.js';

const strings = z.array(z.string()).readonly();

export const promptOperations = {
  'context.build': {
    summary: 'Build your prompt from all that you may read, as text and as chat messages, within a budget of tokens.',
    access: 'member',
    effect: 'read',
    input: promptOptionsSchema.extend({
      member: nameSchema.optional().describe('With the admin key: whose context to build.'),
      at: pointSchema.optional().describe('Build it as it was at this revision, time or checkpoint.'),
    }),
    output: promptSchema.extend({ at: z.int().describe('The revision that it shows.') }),
  },
  'context.changes': {
    summary: 'Say briefly what others have changed since a revision. Pass "next" as "since" the next time.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      since: conditionSchema.shape.revision,
      paths: conditionSchema.shape.reads.describe('Only this state, such as "shared:notes".'),
      maxTokens: maxTokensSchema.min(50).default(1000),
    }),
    output: z.object({
      text: z.string(),
      changed: strings,
      unread: strings,
      omitted: z.array(omissionSchema).readonly(),
      next: z.int(),
    }),
  },
} as const satisfies Record<string, Operation>;
