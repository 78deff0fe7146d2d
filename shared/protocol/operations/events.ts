import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { keySchema, partitionSchema } from '../names.js';
import { jsonSchema, type Operation } from './operation.js';

const log = { partition: partitionSchema.default('shared'), name: keySchema };

export const eventOperations = {
  'events.append': {
    summary: 'Append an event to a log, and give its index.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({
      ...log,
      event: jsonSchema,
      ifLength: z.int().nonnegative().optional().describe('Refuse the event unless the log has this length.'),
    }),
    output: z.object({ index: z.number() }),
  },
  'events.get': {
    summary: 'Read a page of a log. There is more while "next" is below "length".',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      ...log,
      from: z.int().nonnegative().default(0),
      limit: z.int().min(1).max(INPUT_LIMITS.pageLength).default(100),
    }),
    output: z.object({
      entries: z.array(z.object({ index: z.number(), event: jsonSchema, author: z.string(), time: z.number() })),
      next: z.number(),
      length: z.number(),
    }),
  },
} as const satisfies Record<string, Operation>;
