import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { keySchema, nameSchema, partitionSchema } from '../names.js';
import { jsonSchema, nothing, type Operation } from './operation.js';

export const DEFAULT_TTL_MS = 30_000;

const TTL_RULE = 'give whole milliseconds from 100 to 86400000 (a day)';
export const ttlSchema = z.int(TTL_RULE).min(100, TTL_RULE).max(INPUT_LIMITS.claimMs, TTL_RULE);

const label = keySchema.min(1, 'give at least one character');
const fence = z.int().positive();
const terms = {
  ttlMs: ttlSchema.default(DEFAULT_TTL_MS).describe('How long the claim lasts unless it is renewed.'),
  group: nameSchema.optional().describe('A tag under which claim.releaseGroup releases several claims at once.'),
};
const holding = z.object({ member: z.string(), fence, since: z.number() });

const step = { partition: partitionSchema.default('shared'), key: label };
const done = z.object({ status: z.literal('done'), value: jsonSchema.optional() });
const running = z.object({ status: z.literal('running'), member: z.string() });

export const claimOperations = {
  'claim.take': {
    summary: 'Take a claim. "fence" is its fencing number, or null while it is held, even by you.',
    access: 'editor',
    effect: 'write',
    input: z.strictObject({ name: label, ...terms }),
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
    access: 'member',
    effect: 'write',
    input: z.strictObject({ group: nameSchema }),
    output: nothing,
  },
  'claim.list': {
    summary: 'List the claims that are held.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ claims: z.array(holding.extend({ name: z.string() })) }),
  },
  'once.get': {
    summary: 'Say whether a step is done, running or open, and give its result if it is done.',
    access: 'member',
    effect: 'read',
    input: z.strictObject(step),
    output: z.discriminatedUnion('status', [done, running, z.object({ status: z.literal('open') })]),
  },
  'once.begin': {
    summary: 'Begin a step unless it is done or running. If it is "yours", do it, renew its claim, then finish it.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({ ...step, ...terms }),
    output: z.discriminatedUnion('status', [done, running, z.object({ status: z.literal('yours'), fence })]),
  },
  'once.finish': {
    summary: "Store a step's result and end its claim. If it is not the first, the first stays and is given back.",
    access: 'member',
    effect: 'write',
    input: z.strictObject({ ...step, value: jsonSchema.optional() }),
    output: z.object({ first: z.boolean(), value: jsonSchema.optional() }),
  },
} as const satisfies Record<string, Operation>;
