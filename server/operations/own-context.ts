import { type ChatMessage, Conversation, threadsOf, turnsOf } from '../../shared/context/conversation.js';
import { Goals } from '../../shared/context/goals.js';
import { CLEARED_UP_TO, Mailbox } from '../../shared/context/mailbox.js';
import { readNote, remember } from '../../shared/context/notes.js';
import { Observations } from '../../shared/context/observations.js';
import { MAIN_THREAD } from '../../shared/context/thread.js';
import { ownSource } from '../../shared/context/view.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { ownContextOperations } from '../../shared/protocol/operations/own-context.js';
import type { Parsed } from '../../shared/protocol/operations/table.js';
import { fill, Partition } from '../../shared/state/partition.js';
import type { Source } from '../../shared/state/source.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { memberView } from './member-view.js';

const own = (context: Context): Source => ownSource(memberView(context));

function share(context: Context, { kind, name, to, as }: Parsed<'context.share'>): string {
  const source = own(context);
  const target = new Partition(context.writable(to));
  if (to === source.name)
    throw new CoslateError('invalid_input', 'Share to "shared" or "team/<name>": this is private already.');
  const nothing = (): CoslateError =>
    new CoslateError(
      'not_found',
      `You have no private ${kind}${name === undefined ? '' : ` ${quote(name)}`} to share.`,
    );

  if (kind === 'conversation' || kind === 'goals' || kind === 'observations') {
    const items = {
      conversation: () => new Conversation(source, name ?? MAIN_THREAD).get(),
      goals: () => new Goals(source).get(),
      observations: () => new Observations(source).get(),
    }[kind]();
    if (items.length === 0) throw nothing();
    const shared = as ?? [context.caller.name, kind, name ?? []].flat().join('/');
    target.value<unknown>(shared).set(items);
    return shared;
  }

  if (name === undefined) throw new CoslateError('invalid_input', `Give the name of the ${kind} to share.`);
  if (kind === 'note') {
    const note = readNote(source, name);
    if (!note) throw nothing();
    return remember(context.source(to), note.text, { tags: note.tags, source: note.source, id: as });
  }
  const table = new Partition(source).toJSON()[`${kind}s`];
  if (!Object.hasOwn(table, name)) throw nothing();
  fill(target, { [`${kind}s`]: { [as ?? name]: table[name] } });
  return as ?? name;
}

export const ownContextHandlers: Handlers<keyof typeof ownContextOperations> = {
  'conversation.get'(context, { thread, last = Infinity }) {
    const turns = turnsOf(own(context), thread).slice(-last);
    // They are only turned into JSON text, so it does not matter that they are frozen.
    const messages = turns.flatMap(({ message, results }) => [message, ...results]) as ChatMessage[];
    return { messages, threads: threadsOf(own(context)) };
  },

  'conversation.append'(context, { thread, messages }) {
    new Conversation(own(context), thread).append(...messages);
    return {};
  },

  'conversation.replace'(context, { thread, messages }) {
    const conversation = new Conversation(own(context), thread);
    conversation.clear();
    if (messages.length > 0) conversation.append(...messages);
    return {};
  },

  'conversation.receive'(context, { thread }) {
    const mailbox = new Mailbox(memberView(context));
    const conversation = new Conversation(own(context), thread);
    const unread = mailbox.get({ thread, unread: true });
    for (const message of unread) conversation.receive(message);
    if (unread.length > 0) mailbox.markRead(unread);
    return { received: unread.map(({ id }) => id) };
  },

  'goal.list': (context) => ({ goals: new Goals(own(context)).get() }),

  'goal.add': (context, { text, ...options }) => ({ goal: new Goals(own(context)).add(text, options) }),

  'goal.plan': (context, { id, steps }) => ({ goal: new Goals(own(context)).plan(id, steps) }),

  'goal.setStatus'(context, { id, status, note }) {
    new Goals(own(context)).setStatus(id, status, note);
    return {};
  },

  'goal.remove'(context, { id }) {
    new Goals(own(context)).remove(id);
    return {};
  },

  'observation.list': (context, { last = Infinity }) => ({
    observations: new Observations(own(context)).get().slice(-last),
  }),

  'observation.add'(context, { content, source }) {
    new Observations(own(context)).add(content, { source });
    return {};
  },

  'context.reset'(context, { thread }) {
    const view = memberView(context);
    const { name } = ownSource(view);
    if (thread === undefined) {
      const { contents } = context.workspace;
      // A new generation costs the same however much there was, and takes the old content out of the log too.
      contents.beginPartition(name);
      context.partition(name).value(CLEARED_UP_TO).set(contents.head.revision);
    } else {
      new Conversation(ownSource(view), thread).clear();
      new Mailbox(view).clearThread(thread);
    }
    return {};
  },

  'context.share': (context, input) => ({ name: share(context, input) }),
};
