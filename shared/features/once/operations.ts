import { z } from 'zod';
import { partitionSchema } from '../../base/names.js';
import { jsonSchema, listUpTo, memberReads, memberWrites, type Operation } from '../../protocol/operation.js';
import { claimTerms, fence, claimNameSchema as label } from '../../protocol/operations/claims.js';

const step = { partition: partitionSchema.default('shared'), key: label };
const done = z.object({ status: z.literal('done'), value: jsonSchema.optional() });
const running = z.object({ status: z.literal('running'), member: z.string() });

export const onceOperations = {
  'once.get': {
    summary: 'Say whether a step is done, running or open, and give its result if it is done.',
    ...memberReads,
    input: z.strictObject(step),
    output: z.discriminatedUnion('status', [done, running, z.object({ status: z.literal('open') })]),
  },
  'once.begin': {
    summary: 'Begin a step unless it is done or running. If it is "yours", do it, renew its claim, then finish it.',
    ...memberWrites,
    input: z.strictObject({ ...step, ...claimTerms }),
    output: z.discriminatedUnion('status', [done, running, z.object({ status: z.literal('yours'), fence })]),
  },
  'once.finish': {
    summary: "Store a step's result and end its claim. If it is not the first, the first stays and is given back.",
    ...memberWrites,
    input: z.strictObject({ ...step, value: jsonSchema.optional() }),
    output: z.object({ first: z.boolean(), value: jsonSchema.optional() }),
  },
  'once.delete': {
    summary: 'Delete the stored results of steps, which then run again if they are asked for.',
    ...memberWrites,
    input: z
      .strictObject({
        partition: step.partition,
        keys: listUpTo(label, 'listLength').optional(),
        prefix: label.optional().describe('Only steps whose keys start with this.'),
        all: z.literal(true).optional().describe('Needed to delete with no other condition.'),
      })
      .refine(({ keys, prefix, all }) => keys ?? prefix ?? all, 'give "keys", "prefix", or "all": true'),
    output: z.object({ deleted: z.int() }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof onceOperations> {}
}
