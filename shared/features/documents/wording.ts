// This file loads neither zod nor Yjs, so the command line can use it.
import { fieldOf, type Json } from '../../base/json.js';
import type { Difference } from '../../protocol/operations/history.js';
import { CREATED, DELETED, DEPARTURES, FILES, firstPath, PATHS, PREFIX } from './ids.js';

/** What was done to a document besides editing its text. The verb goes before its path, as in "commented on plan.md". */
export interface DocumentAction {
  /** Without one, the change is only bookkeeping. */
  readonly verb?: string;
  /** What a user wrote, such as a comment, or the path before a rename. */
  readonly words?: Json;
  /** The id of the thread that it is in. */
  readonly thread?: string;
}

const saying = (words: Json | undefined): DocumentAction => (words === undefined ? {} : { words });

function onList(part: string, added: readonly Json[]): DocumentAction {
  const last = added.at(-1);
  if (last === undefined || fieldOf(last, 'gaps')) return { verb: `removed ${part} of` };
  if (part !== 'comments') return { verb: part === 'approvals' ? 'approved' : 'saved a version of' };
  return { verb: 'commented on', ...saying(fieldOf(last, 'text')), thread: String(fieldOf(last, 'thread')) };
}

/**
 * Puts into words a change to a document's path, deletion, file or annotations, for a feed of activity. Gives nothing
 * for any other change, such as an edit to a text.
 * @example for await (const entry of me.history()) console.log(entry.author, documentAction(entry)?.verb, entry.path);
 */
export function documentAction(difference: Difference): DocumentAction | undefined {
  const { name } = difference;
  if (!name.startsWith(PREFIX) || difference.path === undefined) return undefined;
  const [part = ''] = name.slice(PREFIX.length).split('/', 1);
  if (difference.kind === 'list')
    return onList(
      part,
      difference.edits.flatMap(({ after }) => after),
    );
  if (difference.kind !== 'map') return undefined;
  const { key = '', before, after } = difference;
  const there = after !== undefined;
  if (name === DEPARTURES) return {};
  if (name === CREATED) return { verb: there ? 'created' : 'removed' };
  if (name === DELETED) return { verb: there ? 'deleted' : 'undeleted' };
  if (name === FILES) return { verb: there ? 'uploaded' : 'removed' };
  if (name === PATHS) return { verb: 'renamed', words: before ?? firstPath(key) };
  if (part === 'resolved') return { verb: `${after ? 'resolved' : 'reopened'} a thread on`, thread: key };
  if (part !== 'suggestions') return undefined;
  return {
    verb: there ? 'suggested for' : 'settled a suggestion for',
    ...saying(fieldOf(after ?? before, 'proposed')),
  };
}

/** The same as a sentence without a subject. `show` quotes users' text. It is empty for bookkeeping. */
export function documentSentence(difference: Difference, show: (value: Json) => string): string | undefined {
  const action = documentAction(difference);
  if (!action?.verb) return action && '';
  const { verb, words, thread } = action;
  const rest = words === undefined ? '' : `${verb === 'renamed' ? ' from' : ':'} ${show(words)}`;
  return `${verb} ${show(difference.path ?? '')}${rest}${thread === undefined ? '' : ` (thread ${show(thread)})`}`;
}
