import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Frozen } from '../../../shared/base/json.js';
import { rootName } from '../../../shared/base/roots.js';
import type { Work } from '../../../shared/base/slices.js';
import { readingCatalog } from '../../../shared/features/documents/catalog.js';
import { isBinaryId } from '../../../shared/features/documents/layout.js';
import { deleteDocuments } from '../../../shared/features/documents/moves.js';
import { CLEARED_UP_TO } from '../../../shared/features/messages/message.js';
import { inSteps } from '../../../shared/features/messages/message-index.js';
import { nameFor } from '../../../shared/features/notes/memory-name.js';
import { hasExpired, readNote, remember } from '../../../shared/features/notes/notes.js';
import { Conversation, readTurns, threadsOf } from '../../../shared/features/own-context/conversation.js';
import { ownContextFeature } from '../../../shared/features/own-context/feature.js';
import { Goals } from '../../../shared/features/own-context/goals.js';
import { fileOf, ThreadItems } from '../../../shared/features/own-context/items.js';
import { Observations } from '../../../shared/features/own-context/observations.js';
import { olderTurns, summaryMessages } from '../../../shared/features/own-context/summary.js';
import { messagesOf } from '../../../shared/features/own-context/turns.js';
import { type ChatMessage, MAIN_THREAD } from '../../../shared/features/prompt/chat.js';
import type { Parsed } from '../../../shared/protocol/operations/table.js';
import { Handles } from '../../../shared/state/handles.js';
import { KINDS, writeState } from '../../../shared/state/kinds.js';
import { ownSource } from '../../../shared/state/member-view.js';
import type { Source } from '../../../shared/state/source.js';
import { type Context, memberView, readingAs } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import { recordsOf } from '../../dispatch/records.js';
import type { NamedBlob } from '../../history/blobs.js';
import { withPast } from '../../history/past.js';
import type { ServerFeature } from '../../operations/feature.js';
import { mailboxOf } from '../messages/feature.js';
import { turnPassages } from './passages.js';

const own = (context: Context): Source => ownSource(memberView(context));

/** They are only turned into JSON text, so it does not matter that they are frozen. */
const thawed = (messages: Frozen<ChatMessage>[]): ChatMessage[] => messages as ChatMessage[];

function* share(context: Context, { kind, name, to, as }: Parsed<'context.share'>): Work<string> {
  const source = own(context);
  const target = new Handles(context.writable(to));
  if (to === source.name)
    throw new CoslateError('invalid_input', 'Share to "shared" or "team/<name>": this is private already.');
  const nothing = (): CoslateError =>
    new CoslateError(
      'not_found',
      `You have no private ${kind}${name === undefined ? '' : ` ${quote(name)}`} to share.`,
    );

  if (kind === 'conversation' || kind === 'goals' || kind === 'observations') {
    const turns = kind === 'conversation' ? (yield* readTurns(source, name ?? MAIN_THREAD)).turns : [];
    const items = {
      conversation: () => turns.flatMap(messagesOf),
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
    if (!note || hasExpired(note, source)) throw nothing();
    const { text, tags, metadata, expiresAt } = note;
    return remember(context.source(to), text, { tags, metadata, expiresAt, source: note.source, id: as });
  }
  const content = source.doc.share.has(rootName(kind, name)) ? yield* KINDS[kind].read(source, name, false) : undefined;
  if (content === undefined) throw nothing();
  yield* writeState(context.source(to), { [`${kind}s`]: { [as ?? name]: content } });
  return as ?? name;
}

/** Adapters keep a thread's large images in its folder, each named by its hash. Other documents there stay. */
function* deleteImages(source: Source, thread: string, revision: number): Work {
  const catalog = yield* readingCatalog(source);
  for (const document of [...catalog.paths.inFolder(`conversations/${nameFor(thread)}`)]) {
    if (isBinaryId(document) && /\/[\da-f]{64}\.[^/]+$/.test(catalog.pathOf(document) ?? ''))
      yield* deleteDocuments(source, { document, discard: true }, revision);
    yield;
  }
}

const handlers: Handlers<keyof typeof ownContextFeature.operations> = {
  async 'conversation.get'(context, { thread, last = Infinity, member, compacted }) {
    const source = own(readingAs(context, member));
    const index = await context.run(readTurns(source, thread));
    const turns = compacted ? index.turns.filter((_, position) => !index.summarised.has(position)) : index.turns;
    const messages = thawed([...(compacted ? summaryMessages(index) : []), ...turns.slice(-last).flatMap(messagesOf)]);
    return { messages, threads: threadsOf(source), pending: index.turns.flatMap(({ pending }) => pending) };
  },

  async 'conversation.append'(context, { thread, messages }) {
    await context.run(new Conversation(own(context), thread).appending(messages));
  },

  'conversation.replace'(context, { thread, messages, seen, since = context.readAt }) {
    const replace = async (now: Context, marks?: string): Promise<Record<string, never>> => {
      await now.run(new Conversation(own(now), thread).replacing(messages, marks));
      return {};
    };
    if (since === undefined) return replace(context, seen);
    const { name } = own(context);
    return withPast(context, [name], async (past) => {
      const then = await past.load(await past.contents(await past.resolve(since)), name);
      const marks = await past.run(new Conversation(then, thread).marks());
      return (now) => replace(now, marks);
    });
  },

  async 'conversation.older'(context, { thread, keep }) {
    const older = await context.run(olderTurns(await context.run(readTurns(own(context), thread)), keep));
    return { ...older, messages: thawed(older.messages) };
  },

  async 'conversation.compact'(context, { thread, ...summary }) {
    await context.run(new Conversation(own(context), thread).summarising(summary));
  },

  async 'conversation.receive'(context, { thread }) {
    const mailbox = await mailboxOf(context);
    const unread = mailbox.get({ thread, unread: true });
    if (unread.length > 0) await context.run(new Conversation(own(context), thread).receiving(unread));
    await context.run(inSteps(unread, (some) => mailbox.markRead(some)));
    return { received: unread.map(({ id }) => id) };
  },

  async 'conversation.items'(context, { thread, last = Infinity }) {
    return { items: (await context.run(new ThreadItems(own(context), thread).last(last))).map(({ item }) => item) };
  },

  async 'conversation.record'(context, { thread, items, replaces }) {
    const source = own(context);
    for (const hash of items.flatMap((item) => fileOf(item) ?? [])) {
      if (!(await recordsOf(context, source.name).blob(hash)))
        throw new CoslateError(
          'not_found',
          `Your partition has no file ${quote(hash)}. Stage it, then record the item.`,
        );
    }
    await context.run(new ThreadItems(source, thread).record(items, replaces));
  },

  'conversation.pop': async (context, { thread }) => ({
    item: await context.run(new ThreadItems(own(context), thread).pop()),
  }),

  'goal.list': (context, { member }) => ({ goals: new Goals(own(readingAs(context, member))).get() }),

  'goal.add': (context, { text, ...options }) => ({ goal: new Goals(own(context)).add(text, options) }),

  'goal.plan': (context, { id, steps }) => ({ goal: new Goals(own(context)).plan(id, steps) }),

  'goal.setStatus'(context, { id, status, note }) {
    new Goals(own(context)).setStatus(id, status, note);
  },

  'goal.remove'(context, { id }) {
    new Goals(own(context)).remove(id);
  },

  'observation.list': async (context, { last = Infinity, member }) => ({
    observations: await context.run(new Observations(own(readingAs(context, member))).latest(last)),
  }),

  'observation.add'(context, { content, source }) {
    new Observations(own(context)).add(content, { source });
  },

  async 'context.reset'(context, { thread }) {
    const { name } = own(context);
    if (thread === undefined) {
      const { contents } = context.workspace;
      // A new generation costs the same however much there was, and takes the old content out of the log too.
      contents.beginPartition(name);
      context.partition(name).value(CLEARED_UP_TO).set(contents.head.revision);
    } else {
      new Conversation(own(context), thread).clear();
      await context.run(deleteImages(own(context), thread, context.workspace.contents.nextRevision));
      await context.run((await mailboxOf(context)).discard({ thread }));
    }
  },

  'context.share': async (context, input) => ({ name: await context.run(share(context, input)) }),
};

export const ownContext: ServerFeature<keyof typeof ownContextFeature.operations> = {
  ...ownContextFeature,
  handlers,
  passages: turnPassages,

  *blobsIn(source): Work<NamedBlob[]> {
    const named: NamedBlob[] = [];
    for (const thread of threadsOf(source)) {
      for (const { item } of yield* new ThreadItems(source, thread).last(Infinity)) {
        const hash = fileOf(item);
        if (hash) named.push({ hash });
      }
    }
    return named;
  },
};
