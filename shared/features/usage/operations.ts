import { z } from 'zod';
import { byName, memberReads, memberWrites, nothing, type Operation } from '../../protocol/operation.js';
import { spendingSchema } from './usage.js';

export const usageOperations = {
  'usage.record': {
    summary: 'Add tokens, cost and errors to your usage. Gives your new sums.',
    ...memberWrites,
    input: spendingSchema,
    output: z.object({ usage: spendingSchema }),
  },
  'usage.get': {
    summary: 'Give the tokens, cost and errors of each member and of the workspace.',
    ...memberReads,
    input: nothing,
    output: z.object({ total: spendingSchema, members: byName(spendingSchema) }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof usageOperations> {}
}
