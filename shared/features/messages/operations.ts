import { z } from 'zod';
import { nameSchema } from '../../base/names.js';
import {
  countUpTo,
  jsonSchema,
  memberReads,
  memberWrites,
  type Operation,
  textUpTo,
} from '../../protocol/operation.js';
import { MAIN_THREAD, threadSchema } from '../prompt/chat.js';
import { messageFilterSchema, messageSchema, selectionFields } from './message.js';

/** A slip must not be taken for the wish to delete everything. */
const saysWhich = (selection: object): boolean => Object.values(selection).some((given) => given !== undefined);
const SAY_WHICH = 'say which messages, such as by "ids", "thread" or "before", or give "all": true';
const deleted = z.object({ deleted: z.int().describe('How many messages were there and are now gone.') });

export const messageOperations = {
  'message.send': {
    summary: 'Send a message to one or more members, to a team that you are in, or to everyone.',
    ...memberWrites,
    input: z
      .strictObject({
        to: z.union([nameSchema, z.array(nameSchema).min(1).readonly()], 'name a member, or a list of them').optional(),
        team: nameSchema.optional(),
        everyone: z.literal(true).optional(),
        content: jsonSchema.refine((content) => content !== undefined, 'give text or any JSON'),
        thread: threadSchema.default(MAIN_THREAD),
        replyTo: textUpTo('replyToLength').optional().describe('The id of the message that this answers.'),
      })
      .refine(
        ({ to, team, everyone }) => [to, team, everyone].filter((given) => given !== undefined).length === 1,
        'give exactly one of "to", "team" and "everyone"',
      ),
    output: z.object({ id: z.string() }),
  },
  'message.delete': {
    summary:
      "Delete messages that you sent, for all their readers. An owner also deletes others' messages to everyone and to its teams, and the admin key any.",
    ...memberWrites,
    input: z.strictObject(selectionFields).refine(saysWhich, SAY_WHICH),
    output: deleted,
  },
  'inbox.list': {
    summary: 'List your messages, oldest first. It marks nothing as read.',
    ...memberReads,
    input: z.strictObject({
      ...messageFilterSchema.shape,
      after: z.int().nonnegative().default(0).describe('Only messages with a later revision, for paging.'),
      limit: countUpTo('pageLength').default(100),
      member: nameSchema.optional().describe('With the admin key: whose to list.'),
    }),
    output: z.object({ messages: z.array(messageSchema).readonly(), more: z.boolean() }),
  },
  'inbox.markRead': {
    summary: 'Mark some of your messages as read, or all of them.',
    ...memberWrites,
    input: z.strictObject({ ids: z.array(z.string()).readonly().optional() }),
    output: z.object({ marked: z.int() }),
  },
  'inbox.delete': {
    summary:
      'Delete your copies of messages, received or sent. Those to a team or to everyone are only hidden from you.',
    ...memberWrites,
    input: z
      .strictObject({
        ...selectionFields,
        read: z.boolean().optional().describe('Only read messages, or only unread.'),
      })
      .refine(saysWhich, SAY_WHICH),
    output: deleted,
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof messageOperations> {}
}
