import { z } from 'zod';
import { conditionSchema } from '../condition.js';
import { INPUT_LIMITS } from '../limits.js';
import type { Operation } from './operation.js';

export const waitOperations = {
  'workspace.wait': {
    summary: 'Wait until something that you may read has changed. Pass "next" as "since" the next time.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      since: conditionSchema.shape.revision.optional().describe('The revision that you read. By default, now.'),
      paths: conditionSchema.shape.reads.describe('Only this state, such as "shared:notes" or "team/editors".'),
      own: z.boolean().default(true).describe('Whether your own changes count.'),
      timeoutMs: z.int().min(0).max(INPUT_LIMITS.waitMs).default(25_000),
    }),
    output: z.object({
      changed: z.array(z.string()).describe('The paths that changed. It is empty if the time ran out.'),
      next: z.int(),
    }),
  },
} as const satisfies Record<string, Operation>;
