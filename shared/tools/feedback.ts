import { z } from 'zod';
import type { Output, Step } from '../protocol/operations/table.js';
import { addressFields, addressOf, labelOf } from './address.js';
import { needed, optionalText, type Reply, tool, unused } from './tool.js';

type Annotations = Output<'document.get'>;

/** Threads and suggestions as `read` lists them. */
export function annotationsOf(threads: Annotations['comments'], suggestions: Annotations['suggestions'] = []): Reply[] {
  return [
    ...threads.map(({ passage, quote, ...thread }) => ({
      type: 'feedback',
      ...thread,
      passage: passage?.text ?? quote,
    })),
    ...suggestions.map(({ id, author, note, passage, proposed, conflict, stale }) => ({
      ...{ type: 'suggestion', id, author, note },
      passage: passage?.text ?? '',
      proposed,
      conflict: conflict || undefined,
      stale: stale || undefined,
    })),
  ];
}

const { name: _, ...targetFields } = addressFields;

export const feedbackTool = tool({
  description:
    'Comment on a document or draft; reply to, resolve or reopen a thread; or accept or dismiss suggestions.',
  effect: 'destructive',
  fields: {
    action: z.enum(['comment', 'reply', 'resolve', 'reopen', 'accept', 'dismiss']),
    ...targetFields,
    text: optionalText('Your comment or reply. With "resolve" and "reopen" it is an optional last word.'),
    quote: optionalText('For "comment": the exact passage. Without it, the comment is on the whole text.'),
    thread: optionalText('The id of the thread.'),
    suggestions: z.array(z.string()).optional().describe('Their ids.'),
    name: z.string().optional(),
  },
  unlisted: ['name'],
  async run({ action, text, quote, thread: id, suggestions, ...given }, context) {
    const { call } = context;
    const address = await addressOf(context, given);
    if (action === 'accept' || action === 'dismiss') {
      unused({ text, quote }, action);
      const ids = needed(suggestions ?? (id === undefined ? id : [id]), 'suggestions', action);
      const changed = `${action === 'accept' ? '' : 'the suggestions on '}${labelOf(address)}`;
      return { changed, ...(await call(`suggestion.${action}`, { ...address, ids })) };
    }
    unused({ suggestions }, action);
    const changed = `the feedback on ${address.section === undefined ? labelOf(address) : `section ${address.section}`}`;
    if (action === 'comment') {
      unused({ thread: id }, 'start a thread (or use "reply")');
      return { changed, ...(await call('comment.add', { ...address, text: needed(text, 'text', action), quote })) };
    }
    const thread = needed(id, 'thread', action);
    if (action === 'reply') needed(text, 'text', action);
    const resolved = action === 'resolve';
    const steps: Step[] = [];
    if (text !== undefined) steps.push({ operation: 'comment.reply', input: { ...address, thread, text } });
    if (action !== 'reply') steps.push({ operation: 'comment.resolve', input: { ...address, thread, resolved } });
    const { revision } = await call('workspace.batch', { steps });
    return { revision, changed, thread, resolved: action === 'reply' ? undefined : resolved };
  },
});
