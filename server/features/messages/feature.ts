import { CoslateError, quote } from '../../../shared/base/errors.js';
import { ADMIN, LEDGER, privatePartition, SHARED, teamPartition } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import type { Work } from '../../../shared/base/slices.js';
import { messagesFeature } from '../../../shared/features/messages/feature.js';
import { Mailbox } from '../../../shared/features/messages/mailbox.js';
import { MESSAGES, messageId, type Selection, type StoredMessage } from '../../../shared/features/messages/message.js';
import { deleteCopies, inSteps, MessageIndex, quotaBytesOf } from '../../../shared/features/messages/message-index.js';
import { List } from '../../../shared/state/list.js';
import { type Context, memberView, readingAs } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import { assertReadable, canRead } from '../../engine/admission/access.js';
import { assertCount } from '../../engine/admission/quota.js';
import type { ServerFeature } from '../../operations/feature.js';
import { checkQuota } from './quota.js';

const MESSAGES_ROOT = rootName('list', MESSAGES);

export const mailboxOf = (context: Context): Promise<Mailbox> => context.run(new Mailbox(memberView(context)).load());

/** The partitions that get a message. Only a team's own members may learn that it exists, so only they may write to it. */
function destinations(context: Context, to: readonly string[] | undefined, team: string | undefined): string[] {
  const { caller, directory } = context;
  if (team !== undefined) {
    assertReadable(directory, caller, teamPartition(team));
    return [teamPartition(team)];
  }
  if (!to) return [LEDGER];
  for (const member of to) context.member(member);
  return [...new Set(caller.name === ADMIN ? to : [...to, caller.name])].map(privatePartition);
}

/** The partitions in which the caller may delete messages, each with the one sender that it is limited to, if any. */
function* deletable({ caller, directory }: Context): Generator<{ partition: string; only: string | undefined }> {
  for (const [partition] of directory.partitions.entries()) {
    if (partition === SHARED) continue;
    const isPrivate = partition.startsWith(privatePartition(''));
    if (!isPrivate && !canRead(directory, caller, partition)) continue;
    if (caller.name === ADMIN || (caller.role === 'owner' && !isPrivate)) yield { partition, only: undefined };
    // Looking into a partition builds its document, so those that the caller never wrote to are passed over.
    else if ([...directory.authors(partition).entries()].some(([, { member }]) => member === caller.name))
      yield { partition, only: caller.name };
  }
}

function* deleteMessages(context: Context, selection: Selection): Work<number> {
  const { name, role } = context.caller;
  const senders = [selection.from ?? name, ...(selection.ids ?? []).map((id) => id.slice(0, id.lastIndexOf(':')))];
  const other = role === 'owner' ? undefined : senders.find((sender) => sender !== name);
  if (other !== undefined) {
    throw new CoslateError(
      'forbidden',
      `Only ${quote(other)} or an owner may delete that member's messages for all. Use inbox.delete for your own copies.`,
    );
  }
  const deleted = new Set<string>();
  for (const { partition, only } of deletable(context)) {
    const source = context.privileged(partition);
    const copies = (yield* MessageIndex.loading(source))
      .select(selection)
      .filter(({ message }) => only === undefined || message.from === only);
    for (const { message } of copies) deleted.add(message.id);
    yield* deleteCopies(source, copies);
  }
  return deleted.size;
}

const handlers: Handlers<keyof typeof messagesFeature.operations> = {
  async 'message.send'(context, { to: named, team, content, thread, replyTo }) {
    const to = named === undefined ? undefined : [...new Set([named].flat())];
    const revision = context.workspace.contents.nextRevision;
    const message: StoredMessage = { to, thread, content, replyTo, time: context.now, revision };
    const partitions = destinations(context, to, team);
    const text = JSON.stringify(message);
    const bytes = partitions.length * Buffer.byteLength(text);
    const { limits } = context.workspace.environment;
    assertCount(bytes, limits, 'partitionBytes', 'bytes in all copies of a message', 'Send it to a team');
    const quotaBytes = quotaBytesOf(text);
    for (const partition of partitions) await context.run(checkQuota(context, partition, quotaBytes));
    for (const partition of partitions) new List<unknown>(context.privileged(partition), MESSAGES).push(message);
    return { id: messageId(context.caller.name, revision) };
  },

  'message.delete': async (context, selection) => ({ deleted: await context.run(deleteMessages(context, selection)) }),

  async 'inbox.list'(context, { after, limit, member, ...filter }) {
    const messages = (await mailboxOf(readingAs(context, member))).page(filter, after, limit + 1);
    return { messages: messages.slice(0, limit), more: messages.length > limit };
  },

  async 'inbox.markRead'(context, { ids }) {
    const mailbox = await mailboxOf(context);
    let marked = 0;
    const chosen = ids ?? mailbox.get({ unread: true }).map(({ id }) => id);
    await context.run(
      inSteps(chosen, (some) => {
        marked += mailbox.markRead(some);
      }),
    );
    return { marked };
  },

  'inbox.delete': async (context, selection) => ({
    deleted: await context.run((await mailboxOf(context)).discard(selection)),
  }),
};

export const messages: ServerFeature<keyof typeof messagesFeature.operations> = {
  ...messagesFeature,
  handlers,

  eventsOf(edit) {
    if (edit.root !== MESSAGES_ROOT) return undefined;
    // The sender's own copy is no news.
    return edit.added && edit.source.name !== privatePartition(edit.author) ? [{ type: 'message.sent' }] : [];
  },
};
