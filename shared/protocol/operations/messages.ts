import { z } from 'zod';
import { messageFilterSchema, messageSchema } from '../../context/mailbox.js';
import { activitySchema, presentSchema } from '../../context/presence.js';
import { MAIN_THREAD, threadSchema } from '../../context/thread.js';
import { spendingSchema } from '../../context/usage.js';
import { INPUT_LIMITS } from '../limits.js';
import { nameSchema } from '../names.js';
import { byName, jsonSchema, nothing, type Operation } from './operation.js';

export const messageOperations = {
  'message.send': {
    summary: 'Send a message to one or more members, to a team that you are in, or to everyone.',
    access: 'member',
    effect: 'write',
    input: z
      .strictObject({
        to: z.union([nameSchema, z.array(nameSchema).min(1).readonly()], 'name a member, or a list of them').optional(),
        team: nameSchema.optional(),
        everyone: z.literal(true).optional(),
        content: jsonSchema.refine((content) => content !== undefined, 'give text or any JSON'),
        thread: threadSchema.default(MAIN_THREAD),
        replyTo: z
          .string()
          .max(INPUT_LIMITS.replyToLength)
          .optional()
          .describe('The id of the message that this answers.'),
      })
      .refine(
        ({ to, team, everyone }) => [to, team, everyone].filter((given) => given !== undefined).length === 1,
        'give exactly one of "to", "team" and "everyone"',
      ),
    output: z.object({ id: z.string() }),
  },
  'inbox.list': {
    summary: 'List your messages, oldest first. It marks nothing as read.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      ...messageFilterSchema.shape,
      after: z.int().nonnegative().default(0).describe('Only messages with a later revision, for paging.'),
      limit: z.int().min(1).max(INPUT_LIMITS.pageLength).default(100),
    }),
    output: z.object({ messages: z.array(messageSchema).readonly(), more: z.boolean() }),
  },
  'inbox.markRead': {
    summary: 'Mark some of your messages as read, or all of them.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({ ids: z.array(z.string()).readonly().optional() }),
    output: z.object({ marked: z.int() }),
  },
  'presence.list': {
    summary: 'List the members that are online, with what each says it is doing.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ members: z.array(presentSchema).readonly() }),
  },
  'presence.set': {
    summary: 'Show every member that you are here and what you are doing, for a time. It replaces what you last set.',
    access: 'member',
    effect: 'repeatable',
    input: z.strictObject({
      ...activitySchema.shape,
      ttlMs: z.int().min(1).max(INPUT_LIMITS.presenceMs).default(60_000),
    }),
    output: nothing,
  },
  'usage.record': {
    summary: 'Add tokens, cost and errors to your usage. Gives your new sums.',
    access: 'member',
    effect: 'write',
    input: spendingSchema,
    output: z.object({ usage: spendingSchema }),
  },
  'usage.get': {
    summary: 'Give the tokens, cost and errors of each member and of the workspace.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ total: spendingSchema, members: byName(spendingSchema) }),
  },
} as const satisfies Record<string, Operation>;
