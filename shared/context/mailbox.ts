import type * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { LEDGER, nameSchema, SHARED, teamPartition } from '../protocol/names.js';
import { jsonSchema } from '../protocol/operations/operation.js';
import { compareText, freeze, type Json } from '../state/json.js';
import { Partition } from '../state/partition.js';
import { threadSchema } from './thread.js';
import { argument, CONTEXT_PREFIX, fitting, type MemberView, ownSource } from './view.js';

// A message lies where exactly its audience can read it: in each recipient's private partition and the sender's, in
// a team's partition, or in the ledger. Its sender is not stored. It is the author of the list item.

export const MESSAGES = `${CONTEXT_PREFIX}messages`;
/** By message id, in the reader's private partition. */
const MARKS = `${CONTEXT_PREFIX}marks`;
/** Messages up to this revision were there when the member reset its whole context. */
export const CLEARED_UP_TO = `${CONTEXT_PREFIX}cleared`;

export const messagesRoot = (doc: Y.Doc): Y.Array<unknown> => doc.getArray(`list:${MESSAGES}`);
export const marksRoot = (doc: Y.Doc): Y.Map<unknown> => doc.getMap(`map:${MARKS}`);

const storedSchema = z.object({
  to: z.array(nameSchema).optional(),
  thread: threadSchema,
  content: jsonSchema,
  replyTo: z.string().optional(),
  time: z.number(),
  revision: z.int().nonnegative(),
});
export type StoredMessage = z.infer<typeof storedSchema>;
const isStored = fitting(storedSchema);

export const messageSchema = storedSchema.extend({
  id: z.string(),
  from: z.string(),
  to: z.array(z.string()).readonly().optional(),
  team: z.string().optional(),
  everyone: z.literal(true).optional(),
  read: z.boolean(),
});

/** It has exactly one of `to`, `team` and `everyone`. `time` is by the server's clock. */
export type Message = Readonly<z.infer<typeof messageSchema>>;

export const messageFilterSchema = z.object({
  thread: threadSchema.optional(),
  from: z.string().optional(),
  replyTo: z.string().optional().describe('Only answers to the message with this id.'),
  unread: z.boolean().optional().describe('Only messages that are not marked as read.'),
  sent: z.boolean().optional().describe("Also the member's own messages, to see both sides of a thread."),
});
export type MessageFilter = z.infer<typeof messageFilterSchema>;

/** The sender is part of the id, so no member can make a message that passes for another's. */
export const messageId = (from: string, revision: number): string => `${from}:${revision}`;

/** The partitions that may hold messages for a member. */
export const messagePartitions = (view: MemberView): string[] => view.partitions().filter((name) => name !== SHARED);

function audienceOf(partition: string, to: readonly string[] = []): Pick<Message, 'to' | 'team' | 'everyone'> {
  if (partition === LEDGER) return { everyone: true };
  return partition.startsWith(teamPartition('')) ? { team: partition.slice(teamPartition('').length) } : { to };
}

/** One member's messages, with its own marks. */
export class Mailbox {
  readonly #view: MemberView;

  constructor(view: MemberView) {
    this.#view = view;
  }

  /** Oldest first. */
  get(filter: MessageFilter = {}): readonly Message[] {
    const { thread, from, replyTo, unread, sent } = argument(messageFilterSchema, filter, 'read the inbox');
    const self = this.#view.member().name;
    return freeze(
      this.#all().filter(
        (message) =>
          (sent || message.from !== self || message.to?.includes(self)) &&
          (thread === undefined || message.thread === thread) &&
          (from === undefined || message.from === from) &&
          (replyTo === undefined || message.replyTo === replyTo) &&
          !(unread && message.read),
      ),
    );
  }

  /** Marks messages, or all that are here, as read. Gives how many were unread. Nobody else sees the marks. */
  markRead(which?: string | Message | readonly (string | Message)[]): number {
    const all = new Map(this.#all().map((message) => [message.id, message]));
    const ids =
      which === undefined ? all.keys() : [which].flat().map((one) => (typeof one === 'string' ? one : one?.id));
    const unread = [...new Set(ids)].filter((id) => {
      const message = all.get(id);
      if (message) return !message.read;
      throw new CoslateError('not_found', `There is no message ${quote(String(id))} in your inbox.`);
    });
    this.#mark(unread, 'read');
    return unread.length;
  }

  /** Deletes this member's copies of a thread's messages, and hides from it those that others read too. */
  clearThread(thread: string): void {
    const common = this.#all().filter((message) => message.thread === thread && !message.to);
    this.#own.list(MESSAGES).remove((item) => isStored(item) && item.thread === thread);
    this.#mark(
      common.map(({ id }) => id),
      'cleared',
    );
  }

  get #own(): Partition {
    return new Partition(ownSource(this.#view));
  }

  #mark(ids: readonly string[], mark: 'read' | 'cleared'): void {
    const marks = this.#own.map(MARKS);
    ownSource(this.#view).host.transact(() => {
      for (const id of ids) marks.set(id, mark);
    });
  }

  #all(): Message[] {
    const self = this.#view.member().name;
    const marks: Readonly<Record<string, Json>> = this.#own.map(MARKS).toJSON();
    const floor = Number(this.#own.value(CLEARED_UP_TO).get()) || 0;
    const messages = new Map<string, Message>();
    for (const partition of messagePartitions(this.#view)) {
      for (const { value, author: from } of new Partition(this.#view.source(partition)).list(MESSAGES).entries()) {
        if (!isStored(value) || value.revision <= floor) continue;
        const { thread, content, replyTo, time, revision } = value;
        const id = messageId(from, revision);
        if (marks[id] === 'cleared' || messages.has(id)) continue;
        const audience = audienceOf(partition, value.to);
        const read = marks[id] === 'read' || (from === self && !audience.to?.includes(self));
        messages.set(id, { id, from, ...audience, thread, content, ...(replyTo && { replyTo }), time, revision, read });
      }
    }
    return [...messages.values()].sort((a, b) => a.revision - b.revision || compareText(a.id, b.id));
  }
}
