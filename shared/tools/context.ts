import { z } from 'zod';
import { isoTime, parseIsoTime } from '../base/dates.js';
import { LEDGER } from '../base/names.js';
import { MESSAGES, messageId, revisionIn } from '../features/messages/message.js';
import type { Omission } from '../features/prompt/prompt.js';
import { shorten } from '../features/prompt/quotation.js';
import { COMMENTS, PROGRESS, SPECS } from '../features/tasks/records.js';
import type { Input } from '../protocol/operations/table.js';
import { relative } from './address.js';
import { sizeOf } from './budget.js';
import {
  badCall,
  jsonField,
  jsonIn,
  MAX_WAIT_S,
  needed,
  optionalText,
  partitionOf,
  type Reply,
  type ToolContext,
  tool,
  unused,
} from './tool.js';

const MIN_TOKENS = 100;
const OMISSIONS_SHOWN = 10;
/** So much of a similar note is shown. */
const SIMILAR_LENGTH = 300;
/** Claims and usage change the ledger too, and are no news. */
const NEWS = ['machines', MESSAGES, SPECS, PROGRESS, COMMENTS];

/** Builds a reply under a budget of tokens that shrinks until the reply fits in bytes too. */
async function fitted(replyBytes: number, build: (maxTokens: number) => Promise<Reply>): Promise<Reply> {
  for (let maxTokens = Math.floor(replyBytes / 4); ; ) {
    const reply = await build(maxTokens);
    const size = sizeOf(reply);
    if (size <= replyBytes || maxTokens === MIN_TOKENS) return reply;
    maxTokens = Math.max(MIN_TOKENS, Math.floor((0.85 * maxTokens * replyBytes) / size));
  }
}

function leftOut(omitted: readonly Omission[]): Reply {
  if (omitted.length === 0) return {};
  const total = omitted.reduce((sum, { count = 1 }) => sum + count, 0);
  const note = `${total} items were left out or cut. Use "read" for them, above all before a rewrite.`;
  return { omitted: omitted.slice(0, OMISSIONS_SHOWN), note };
}

function contextOf(
  { call, replyBytes }: ToolContext,
  input: Input<'context.build'>,
  field = 'context',
): Promise<Reply> {
  return fitted(replyBytes, async (maxTokens) => {
    const { text, at, version, omitted, unread } = await call('context.build', { ...input, maxTokens });
    const reply = { revision: at, version, [field]: text, unreadMessages: unread, ...leftOut(omitted) };
    // A reply that is still too long is cut, and then shows less than its version says.
    return maxTokens === MIN_TOKENS && sizeOf(reply) > replyBytes ? { ...reply, version: undefined } : reply;
  });
}

/** A member's own messages go for all their readers, which frees its quota. Of others' it can only drop its copies. */
async function deleteMessages({ call }: ToolContext, given: readonly string[]): Promise<Reply> {
  const { name } = await call('member.self', {});
  const own = given.filter((id) => id === messageId(name, revisionIn(id)));
  const others = given.filter((id) => id !== 'sent' && id !== 'read' && !own.includes(id));
  const answers = [];
  if (given.includes('sent')) answers.push(await call('message.delete', { from: name }));
  else if (own.length > 0) answers.push(await call('message.delete', { ids: own }));
  if (others.length > 0) answers.push(await call('inbox.delete', { ids: others }));
  if (given.includes('read')) answers.push(await call('inbox.delete', { read: true }));
  const deleted = answers.reduce((sum, answer) => sum + answer.deleted, 0);
  const changed = deleted > 0 ? 'your messages' : 'nothing: there are no such messages';
  return { revision: answers.at(-1)?.revision, changed, deleted };
}

function timeIn(date: string): number {
  const time = parseIsoTime(date);
  if (time === undefined) throw badCall('Give "expires" as a date, such as "2031-05-03" or "2031-05-03T18:00Z".');
  return time;
}

/** The operation checks that it is an object. */
const metadataIn = (sent: unknown): Input<'search'>['metadata'] =>
  sent === undefined ? undefined : (jsonIn(sent, 'metadata') as Input<'search'>['metadata']);

export const contextTools = {
  get_context: tool({
    description:
      'Start here. Gives who you are, your tasks, claims, goals and unread messages, the board, documents, outline and state, as they are now.',
    effect: 'read',
    fields: {
      section: optionalText('Also show the draft, research and feedback of the section with this id.'),
      path: optionalText('Also show this document, with its open comments.'),
      partition: optionalText('That of the document.'),
      query: optionalText('Also show what matches this.'),
    },
    async run({ path, partition, ...input }, context) {
      const focus =
        path === undefined ? {} : { document: relative(path), partition: await partitionOf(context, partition) };
      return contextOf(context, { ...input, ...focus });
    },
  }),

  changes: tool({
    description:
      'Say what other members have changed or sent you since a revision, and if asked, wait until there is something. Pass the "revision" of this reply the next time.',
    effect: 'read',
    fields: {
      since: z.int().describe('The "revision" of your last context or of the last reply of this tool.'),
      waitSeconds: z.int().optional().describe(`Wait up to this long, at most ${MAX_WAIT_S}.`),
    },
    async run({ since, waitSeconds = 0 }, context) {
      const { call, replyBytes, letOthersPass } = context;
      // All that there is has changed since before the workspace began.
      if (since === 0) return contextOf(context, {}, 'changes');
      if (waitSeconds > 0) {
        letOthersPass();
        const { partitions } = await call('member.self', {});
        const paths = partitions.flatMap(({ name }) =>
          name === LEDGER ? NEWS.map((root) => `${LEDGER}:${root}`) : name,
        );
        await call('workspace.wait', { since, paths, own: false, timeoutMs: Math.min(waitSeconds, MAX_WAIT_S) * 1000 });
      }
      return fitted(replyBytes, async (maxTokens) => {
        const { text, next, omitted, unread } = await call('context.changes', { since, maxTokens });
        return { revision: next, changes: text, unreadMessages: unread, ...leftOut(omitted) };
      });
    },
  }),

  message: tool({
    description:
      'Send a message to named members, to a team or to everyone; only they can read it. Messages to you stay in your context until you reply or list them in "markRead".',
    effect: 'destructive',
    fields: {
      text: optionalText('What to send.'),
      to: z.array(z.string()).optional().describe('The names of members.'),
      team: optionalText('The name of a team that you are in.'),
      everyone: z.boolean().optional(),
      thread: optionalText('A subject that keeps related messages together.'),
      replyTo: optionalText('The id of the message that this answers.'),
      markRead: z.array(z.string()).optional().describe('The ids of messages that you have dealt with.'),
      delete: z
        .array(z.string())
        .optional()
        .describe('Ids of messages, or "sent" or "read" for all those. What you sent goes for its readers too.'),
    },
    async run({ text, markRead = [], everyone, delete: doomed, ...address }, context) {
      const { call } = context;
      if (doomed) {
        unused({ text, markRead: markRead[0], ...address }, 'delete messages');
        return deleteMessages(context, doomed);
      }
      const ids = address.replyTo === undefined ? markRead : [...markRead, address.replyTo];
      if (text === undefined) {
        if (markRead.length === 0) throw badCall('Give "text" to send, "markRead" or "delete".');
        unused(address, 'mark messages without sending "text"');
        return { changed: 'your inbox', ...(await call('inbox.markRead', { ids })) };
      }
      const sent = await call('message.send', { ...address, everyone: everyone || undefined, content: text });
      const changed = `the inbox of ${address.to?.join(', ') ?? address.team ?? 'everyone'}`;
      if (ids.length === 0) return { changed, ...sent };
      // The message is out, so a failure here must not read as a reason to send it again.
      const marked = await call('inbox.markRead', { ids }).catch((error) => ({ notMarked: error.message }));
      return { changed, ...sent, ...marked };
    },
  }),

  remember: tool({
    description: 'Keep a note for later recall, by default privately. With an "id" it replaces or forgets that note.',
    effect: 'destructive',
    fields: {
      text: optionalText('One fact, in a sentence that stands alone.'),
      tags: z.array(z.string()).optional(),
      id: z.string().optional(),
      supersedes: z.array(z.string()).optional().describe('Ids of notes that this corrects.'),
      expires: optionalText('ISO date'),
      metadata: jsonField('JSON object'),
      forget: z.boolean().optional(),
      partition: optionalText('"private" (default), "shared" or "team/<name>".'),
    },
    raw: ['metadata'],
    async run({ text, tags, id, supersedes, expires, metadata, forget, ...given }, context) {
      const { call } = context;
      const partition = await partitionOf(context, given.partition ?? 'private');
      const changed = `the notes in ${partition}`;
      if (forget) return { changed, ...(await call('memory.forget', { partition, id: needed(id, 'id', 'forget') })) };
      const about = { partition, text: needed(text, 'text', 'remember something') };
      const facts = {
        id,
        tags,
        supersedes,
        expiresAt: expires === undefined ? undefined : timeIn(expires),
        metadata: metadataIn(metadata),
      };
      // A search that fails must not lose the note.
      const before = await call('memory.similar', about).catch(() => undefined);
      const kept = await call('memory.remember', { ...about, ...facts });
      const similar = (before?.notes ?? [])
        .filter((note) => note.id !== kept.id && !supersedes?.includes(note.id))
        .map((note) => ({
          id: note.id,
          text: shorten(note.text, SIMILAR_LENGTH),
          date: isoTime(note.time),
          metadata: note.metadata,
        }));
      const note = 'If your note corrects or repeats any of these, remember it again with their ids in "supersedes".';
      return { changed, ...kept, ...(similar.length > 0 && { similar, note }) };
    },
  }),

  recall: tool({
    description: 'Search by topic, best first: documents, the article, tasks, notes and your conversations.',
    effect: 'read',
    fields: {
      query: z.string(),
      tags: z.array(z.string()).optional().describe('Only notes with all these.'),
      metadata: jsonField('Likewise, as JSON.'),
      superseded: z.boolean().optional().describe('Include those too.'),
      limit: z.int().optional().describe('By default 5.'),
    },
    raw: ['metadata'],
    async run({ limit = 5, metadata: sent, ...input }, { call }) {
      const { results, warning, revision } = await call('search', { ...input, metadata: metadataIn(sent), limit });
      const hits = results.map((hit) => {
        const { text, kind, id, partition, section, path, line, author, source, tags } = hit;
        const { metadata, supersededBy, thread, role, speaker } = hit;
        return {
          ...{ text, kind, id, partition, section, path, line, author, source },
          ...{
            date: isoTime(hit.time),
            expires: isoTime(hit.expiresAt),
            metadata,
            supersededBy,
            thread,
            role,
            speaker,
          },
          tags: tags.length > 0 ? tags : undefined,
        };
      });
      return { revision, results: hits, warning };
    },
  }),
};
