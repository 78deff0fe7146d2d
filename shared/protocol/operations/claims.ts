import { z } from 'zod';
import { INPUT_LIMITS } from '../../base/limits.js';
import { keySchema, nameSchema } from '../../base/names.js';
import { editorWrites, memberReads, memberWrites, nothing, type Operation } from '../operation.js';

export const DEFAULT_TTL_MS = 30_000;

const TTL_RULE = 'give whole milliseconds from 100 to 86400000 (claimMs), which is a day';
export const ttlSchema = z.int(TTL_RULE).min(100, TTL_RULE).max(INPUT_LIMITS.claimMs, TTL_RULE);

export const claimNameSchema = keySchema.min(1, 'give at least one character');
export const fence = z.int().positive();
export const claimTerms = {
  ttlMs: ttlSchema.default(DEFAULT_TTL_MS).describe('How long the claim lasts unless it is renewed.'),
  group: nameSchema.optional().describe('A tag under which claim.releaseGroup releases several claims at once.'),
};
const holding = z.object({ member: z.string(), fence, since: z.number() });

export const claimOperations = {
  'claim.take': {
    summary: 'Take a claim. "fence" is its fencing number, or null while it is held, even by you.',
    ...editorWrites,
    input: z.strictObject({ name: claimNameSchema, ...claimTerms }),
    output: z.object({ fence: fence.nullable(), holder: holding }),
  },
  'claim.renew': {
    summary: 'Make a claim of yours last for its ttlMs from now. One that is lost cannot be renewed.',
    access: 'member',
    effect: 'repeatable',
    input: z.strictObject({ fence }),
    output: z.object({ ttlMs: z.number() }),
  },
  'claim.release': {
    summary: 'Release a claim of yours. Releasing one that is lost does nothing.',
    access: 'member',
    effect: 'repeatable',
    input: z.strictObject({ fence }),
    output: nothing,
  },
  'claim.releaseGroup': {
    summary: 'Release all the claims that you took with this group tag.',
    ...memberWrites,
    input: z.strictObject({ group: nameSchema }),
    output: nothing,
  },
  'claim.list': {
    summary: 'List the claims that are held.',
    ...memberReads,
    input: nothing,
    output: z.object({ claims: z.array(holding.extend({ name: z.string() })) }),
  },
} as const satisfies Record<string, Operation>;
