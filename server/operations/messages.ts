import { Mailbox, MESSAGES, messageId, type StoredMessage } from '../../shared/context/mailbox.js';
import { whoIsPresent } from '../../shared/context/presence.js';
import { addUsage, readUsage } from '../../shared/context/usage.js';
import { ADMIN, LEDGER, privatePartition, SHARED, teamPartition } from '../../shared/protocol/names.js';
import type { messageOperations } from '../../shared/protocol/operations/messages.js';
import { List } from '../../shared/state/list.js';
import { assertReadable } from '../workspace/access.js';
import { assertCount } from '../workspace/capacity.js';
import { visit } from '../workspace/visitors.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { memberView } from './member-view.js';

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

export const messageHandlers: Handlers<keyof typeof messageOperations> = {
  'message.send'(context, { to: named, team, content, thread, replyTo }) {
    const to = named === undefined ? undefined : [...new Set([named].flat())];
    const revision = context.workspace.contents.nextRevision;
    const message: StoredMessage = { to, thread, content, replyTo, time: context.now, revision };
    const partitions = destinations(context, to, team);
    const bytes = partitions.length * Buffer.byteLength(JSON.stringify(message));
    const { limits } = context.workspace.environment;
    assertCount(bytes, limits, 'partitionBytes', 'bytes in all copies of a message', 'Send it to a team');
    for (const partition of partitions) new List<unknown>(context.privileged(partition), MESSAGES).push(message);
    return { id: messageId(context.caller.name, revision) };
  },

  'inbox.list'(context, { after, limit, ...filter }) {
    const messages = new Mailbox(memberView(context)).get(filter).filter(({ revision }) => revision > after);
    return { messages: messages.slice(0, limit), more: messages.length > limit };
  },

  'inbox.markRead': (context, { ids }) => ({ marked: new Mailbox(memberView(context)).markRead(ids) }),

  'presence.list': ({ workspace }) => ({
    members: whoIsPresent(
      workspace.awareness.entries(SHARED).map(({ member, state }) => ({ member, state: JSON.parse(state) })),
    ),
  }),

  'presence.set'(context, { ttlMs, ...activity }) {
    visit(context.workspace, memberView(context).member(), activity, ttlMs);
    return {};
  },

  'usage.record': (context, spending) => ({ usage: addUsage(context.ledger, context.caller.name, spending) }),

  'usage.get': (context) => readUsage(context.ledger),
};
