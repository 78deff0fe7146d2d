import type * as Y from 'yjs';
import { z } from 'zod';
import { nameSchema } from '../../base/names.js';
import { jsonSchema, listUpTo, type ObjectOf } from '../../protocol/operation.js';
import { listRoot, mapRoot } from '../../yjs/roots.js';
import { MAIN_THREAD, threadSchema } from '../prompt/chat.js';
import { asText, printQuotation, type Quotation, quoted } from '../prompt/quotation.js';

/** Starts the name of every root that holds messages or a member's own context. */
export const CONTEXT_PREFIX = 'context/';

// A message lies where exactly its audience can read it: in each recipient's private partition and the sender's, in
// a team's partition, or in the ledger. Its sender is not stored. It is the author of the list item.

export const MESSAGES = `${CONTEXT_PREFIX}messages`;
/** By message id, in the reader's private partition. */
export const MARKS = `${CONTEXT_PREFIX}marks`;
/** Messages up to this revision were there when the member reset its whole context. */
export const CLEARED_UP_TO = `${CONTEXT_PREFIX}cleared`;

export const messagesRoot = (doc: Y.Doc): Y.Array<unknown> => listRoot(doc, MESSAGES);
export const marksRoot = (doc: Y.Doc): Y.Map<unknown> => mapRoot(doc, MARKS);

const messageFields = {
  /** The members that it was sent to. */
  to: z.array(z.string()).readonly().optional(),
  /** The thread that it belongs to, `main` unless the sender named one. */
  thread: threadSchema,
  /** Any JSON. */
  content: jsonSchema,
  /** The id of the message that it answers. */
  replyTo: z.string().optional(),
  /** When it was sent, in milliseconds since 1970 by the server's clock. */
  time: z.number(),
  /** The revision that stored it, which orders messages. */
  revision: z.int().nonnegative(),
  /** The same for every recipient. */
  id: z.string(),
  /** The sender, which cannot be forged. */
  from: z.string(),
  /** The team that it was sent to. */
  team: z.string().optional(),
  /** Set if it was sent to the whole workspace. */
  everyone: z.literal(true).optional(),
  /** Whether this member has marked it as read, or only sent it. */
  read: z.boolean(),
};
export const messageSchema = z.object(messageFields);

/** A message as one member sees it. It has exactly one of `to`, `team` and `everyone`. */
export type Message = ObjectOf<typeof messageFields>;

export const storedMessageSchema = messageSchema
  .pick({ thread: true, content: true, replyTo: true, time: true, revision: true })
  .extend({ to: z.array(nameSchema).optional() });
export type StoredMessage = z.infer<typeof storedMessageSchema>;

const filterFields = {
  /** Only messages of this thread. */
  thread: threadSchema.optional(),
  /** Only messages of this sender. */
  from: z.string().optional(),
  /** Only answers to the message with this id. */
  replyTo: z.string().optional().describe('Only answers to the message with this id.'),
  /** Only messages that are not marked as read. */
  unread: z.boolean().optional().describe('Only messages that are not marked as read.'),
  /** Also the member's own messages, to see both sides of a thread. */
  sent: z.boolean().optional().describe("Also the member's own messages, to see both sides of a thread."),
};
export const messageFilterSchema = z.object(filterFields);

/** Which messages to read. A message must fit every field that is given. */
export type MessageFilter = z.output<z.ZodObject<typeof filterFields>>;

/** The fields by which messages are chosen for deletion. A message must fit every field that is given. */
export const selectionFields = {
  ids: listUpTo(z.string(), 'listLength').optional(),
  thread: threadSchema.optional(),
  from: z.string().optional().describe('Only messages of this sender.'),
  before: z.int().nonnegative().optional().describe('Only messages with an earlier revision.'),
  all: z.literal(true).optional().describe('Needed to delete with no other condition.'),
};
export type Selection = z.infer<z.ZodObject<typeof selectionFields>>;

/** The sender is part of the id, so no member can make a message that passes for another's. */
export const messageId = (from: string, revision: number): string => `${from}:${revision}`;

/** The revision in a message's id. It is `NaN` for what is no id. */
export const revisionIn = (id: string): number => Number(id.slice(id.lastIndexOf(':') + 1));

export function quoteMessage({ id, from, team, everyone, to = [], thread, content }: Message): Quotation {
  const audience = everyone ? 'everyone' : team === undefined ? to.join(', ') : `team ${team}`;
  const place = thread === MAIN_THREAD ? '' : `In thread ${JSON.stringify(thread)}:\n`;
  return quoted(`message ${id} to ${audience}`, [from], place + asText(content));
}

/** The content of the turn that stands for a message in a conversation. */
export const messageAsTurn = (message: Message): string => printQuotation(quoteMessage(message));
