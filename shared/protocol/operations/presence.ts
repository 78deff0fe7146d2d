import { z } from 'zod';
import { countUpTo, memberReads, nothing, type Operation } from '../operation.js';
import { activitySchema, presentSchema } from '../presence.js';

export const presenceOperations = {
  'presence.list': {
    summary: 'List the members that are online, with what each says it is doing.',
    ...memberReads,
    input: nothing,
    output: z.object({ members: z.array(presentSchema).readonly() }),
  },
  'presence.set': {
    summary: 'Show every member that you are here and what you are doing, for a time. It replaces what you last set.',
    access: 'member',
    effect: 'repeatable',
    input: z.strictObject({
      ...activitySchema.shape,
      ttlMs: countUpTo('presenceMs').default(60_000),
    }),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;
