import { z } from 'zod';
import { MESSAGES } from '../context/mailbox.js';
import { LEDGER } from '../protocol/names.js';
import { sizeOf } from './budget.js';
import { badCall, needed, optionalText, partitionOf, type Reply, tool, unused } from './tool.js';

const MIN_TOKENS = 100;
const MAX_WAIT_S = 50;
const OMISSIONS_SHOWN = 10;

/** Builds a reply under a budget of tokens that shrinks until the reply fits in bytes too. */
async function fitted(replyBytes: number, build: (maxTokens: number) => Promise<Reply>): Promise<Reply> {
  for (let maxTokens = Math.floor(replyBytes / 4); ; ) {
    const reply = await build(maxTokens);
    const size = sizeOf(reply);
    if (size <= replyBytes || maxTokens === MIN_TOKENS) return reply;
    maxTokens = Math.max(MIN_TOKENS, Math.floor((0.85 * maxTokens * replyBytes) / size));
  }
}

const leftOut = (omitted: readonly { part: string; name: string; reason: string }[]): Reply =>
  omitted.length === 0
    ? {}
    : {
        omitted: omitted.slice(0, OMISSIONS_SHOWN),
        note: `${omitted.length} items were left out or cut. Use "read" for them, above all before a rewrite.`,
      };

export const contextTools = {
  get_context: tool({
    description:
      'Start here. Gives who you are, the outline, the shared and private state, your goals and your unread messages, as they are now.',
    effect: 'read',
    fields: {
      section: optionalText('Also show the draft, research and feedback of the section with this id.'),
      query: optionalText('Also show the notes that match this.'),
    },
    run: (input, { call, replyBytes }) =>
      fitted(replyBytes, async (maxTokens) => {
        const { text, at, omitted, unread } = await call('context.build', { ...input, maxTokens });
        return { revision: at, context: text, unreadMessages: unread, ...leftOut(omitted) };
      }),
  }),

  changes: tool({
    description:
      'Say what other members have changed or sent you since a revision, and if asked, wait until there is something. Pass the "revision" of this reply the next time.',
    effect: 'read',
    fields: {
      since: z.int().describe('The "revision" of your last context or of the last reply of this tool.'),
      waitSeconds: z.int().optional().describe(`Wait up to this long, at most ${MAX_WAIT_S}.`),
    },
    async run({ since, waitSeconds = 0 }, { call, replyBytes, letOthersPass }) {
      if (waitSeconds > 0) {
        letOthersPass();
        const { partitions } = await call('member.self', {});
        // Claims and usage change the ledger too, and are no news.
        const paths = partitions.flatMap(({ name }) =>
          name === LEDGER ? [`${LEDGER}:machines`, `${LEDGER}:${MESSAGES}`] : name,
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
    effect: 'additive',
    fields: {
      text: optionalText('What to send.'),
      to: z.array(z.string()).optional().describe('The names of members.'),
      team: optionalText('The name of a team that you are in.'),
      everyone: z.boolean().optional(),
      thread: optionalText('A subject that keeps related messages together.'),
      replyTo: optionalText('The id of the message that this answers.'),
      markRead: z.array(z.string()).optional().describe('The ids of messages that you have dealt with.'),
    },
    async run({ text, markRead = [], everyone, ...address }, { call }) {
      const ids = address.replyTo === undefined ? markRead : [...markRead, address.replyTo];
      if (text === undefined) {
        if (markRead.length === 0) throw badCall('Give "text" to send, or "markRead".');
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
      id: optionalText('The id of a note.'),
      forget: z.boolean().optional().describe('Remove the note with that id.'),
      partition: optionalText('"private" (the default), "shared" or "team/<name>".'),
    },
    async run({ text, tags, id, forget, ...given }, context) {
      const partition = await partitionOf(context, given.partition ?? 'private');
      const changed = `the notes in ${partition}`;
      if (forget)
        return { changed, ...(await context.call('memory.forget', { partition, id: needed(id, 'id', 'forget') })) };
      const note = { partition, id, tags, text: needed(text, 'text', 'remember something') };
      return { changed, ...(await context.call('memory.remember', note)) };
    },
  }),

  recall: tool({
    description: 'Search the notes, research and drafts that you may read. The best matches come first.',
    effect: 'read',
    fields: {
      query: z.string(),
      tags: z.array(z.string()).optional().describe('Only notes with all these tags.'),
      limit: z.int().optional().describe('By default 5.'),
    },
    async run({ limit = 5, ...input }, { call }) {
      const { results, warning, revision } = await call('memory.recall', { ...input, limit });
      const hits = results.map(({ text, kind, id, partition, section, author, source, tags }) => ({
        ...{ text, kind, id, partition, section, author, source },
        tags: tags.length > 0 ? tags : undefined,
      }));
      return { revision, results: hits, warning };
    },
  }),
};
