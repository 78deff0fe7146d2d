import { setIfUndefined } from 'lib0/map';
import type * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { LEDGER, nameSchema, SHARED, teamPartition } from '../protocol/names.js';
import { jsonSchema } from '../protocol/operations/operation.js';
import { compareText, freeze } from '../state/json.js';
import { scanList } from '../state/list.js';
import { Partition } from '../state/partition.js';
import { scanRegisters } from '../state/register.js';
import { argument } from '../state/schema.js';
import { threadSchema } from './thread.js';
import { CONTEXT_PREFIX, fitting, type MemberView, ownSource } from './view.js';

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

/** Each stored item is made into a message once, so that a reading of a long inbox costs little for each. */
const opened = new WeakMap<StoredMessage, { readonly unread: Message; readonly read: Message }>();

function open(stored: StoredMessage, from: string, partition: string): { unread: Message; read: Message } {
  const known = opened.get(stored);
  // Items of one list that have the same text share their parsed value, whoever wrote them.
  if (known?.unread.from === from) return known;
  const { to, thread, content, replyTo, time, revision } = stored;
  const id = messageId(from, revision);
  const fields = {
    id,
    from,
    ...audienceOf(partition, to),
    thread,
    content,
    ...(replyTo && { replyTo }),
    time,
    revision,
  };
  const forms = { unread: freeze({ ...fields, read: false }), read: freeze({ ...fields, read: true }) };
  opened.set(stored, forms);
  return forms;
}

/** One member's messages, with its own marks. */
export class Mailbox {
  readonly #view: MemberView;

  /** @internal */
  constructor(view: MemberView) {
    this.#view = view;
  }

  /** Oldest first. */
  get(filter: MessageFilter = {}): readonly Message[] {
    const { thread, from, replyTo, unread, sent } = argument(messageFilterSchema, filter, 'read the inbox');
    const self = this.#view.member().name;
    const fits = (message: Message): boolean =>
      (sent || message.from !== self || message.to?.includes(self) === true) &&
      (thread === undefined || message.thread === thread) &&
      (from === undefined || message.from === from) &&
      (replyTo === undefined || message.replyTo === replyTo) &&
      !(unread && message.read);
    return Object.freeze(this.#all().filter(fits));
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
    this.mark(unread, 'read');
    return unread.length;
  }

  /** Deletes this member's copies of a thread's messages, and hides from it those that others read too. @internal */
  clearThread(thread: string): void {
    const common = this.#all().filter((message) => message.thread === thread && !message.to);
    this.#own.list(MESSAGES).remove((item) => isStored(item) && item.thread === thread);
    this.mark(
      common.map(({ id }) => id),
      'cleared',
    );
  }

  get #own(): Partition {
    return new Partition(ownSource(this.#view));
  }

  /** @internal */
  protected mark(ids: readonly string[], mark: 'read' | 'cleared'): void {
    const marks = this.#own.map(MARKS);
    ownSource(this.#view).host.transact(() => {
      for (const id of ids) if (marks.get(id) !== 'cleared') marks.set(id, mark);
    });
  }

  #all(): Message[] {
    const self = this.#view.member().name;
    const marks = scanRegisters(marksRoot(ownSource(this.#view).doc), true).winners;
    const floor = Number(this.#own.value(CLEARED_UP_TO).get()) || 0;
    const messages = new Map<string, Message>();
    for (const partition of messagePartitions(this.#view)) {
      const source = this.#view.source(partition);
      const authors = new Map<number, string>();
      for (const { value, client } of scanList(messagesRoot(source.doc)).elements) {
        if (!isStored(value) || value.revision <= floor) continue;
        const from = setIfUndefined(authors, client, () => source.authorOf(client));
        const { unread, read } = open(value, from, partition);
        const mark = marks.get(unread.id)?.value;
        if (mark === 'cleared' || messages.has(unread.id)) continue;
        messages.set(unread.id, mark === 'read' || (from === self && !unread.to?.includes(self)) ? read : unread);
      }
    }
    return [...messages.values()].sort((a, b) => a.revision - b.revision || compareText(a.id, b.id));
  }
}
