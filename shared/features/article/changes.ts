import type { Json } from '../../base/json.js';
import { LEDGER, SHARED } from '../../base/names.js';
import type { HistoryEntry } from '../../protocol/operations/history.js';
import { MACHINES } from '../machines/machine.js';
import { EXCERPT_LENGTH } from '../prompt/changes.js';
import type { ChangeWording } from '../prompt/hooks.js';
import { shorten } from '../prompt/quotation.js';
import { sectionAt } from './layout.js';

const FIELDS = new Map([
  ['titles', 'title'],
  ['levels', 'heading level'],
  ['descriptions', 'description'],
  ['plans', 'research plan'],
]);
const BOOKKEEPING = new Set(['removals', 'layouts', 'imported']);

const sectionOf = (key: string): string => `section ${sectionAt(key).id}`;

/** A comment, snippet or suggestion is shown by its words, without the fields that place it. */
export function showValue(value: Json, name: string, show: (value: Json) => string): string | undefined {
  if (!name.startsWith('article/') || typeof value !== 'object' || value === null) return undefined;
  const { text, content, proposed, thread } = Object.fromEntries(Object.entries(value));
  const words = show(text ?? content ?? proposed ?? value);
  return typeof thread === 'string' ? `${words} (thread ${shorten(thread, EXCERPT_LENGTH)})` : words;
}

/** Tells a change in the words of the outline. Models act on these, so they hold ids, never storage keys. */
export function describeChange(
  first: HistoryEntry,
  last: HistoryEntry,
  show: (value: Json) => string,
): ChangeWording | undefined {
  const { before } = first.kind === 'map' ? first : {};
  const { after, key: item = '' } = last.kind === 'map' ? last : {};
  if (last.partition === LEDGER && last.name === MACHINES) {
    const key = /^section\/(.+)$/.exec(item)?.[1];
    if (key) return { key, subject: `the status of ${sectionOf(key)}` };
    return item === 'article' ? { subject: 'the status of the article' } : undefined;
  }
  const [root, field = '', part] = last.name.split('/');
  if (last.partition !== SHARED || root !== 'article') return undefined;

  if (part !== undefined) {
    const [key, section] = [field, sectionOf(field)];
    if (part === 'draft') return { key, subject: `the draft of ${section}` };
    if (part === 'comments') return { key, subject: `the feedback on ${section}` };
    if (part === 'resolved')
      return { key, sentence: `thread ${item} of ${section} was ${after ? 'resolved' : 'reopened'}` };
    const what = part === 'snippets' ? 'research' : part === 'suggestions' ? 'suggestion' : undefined;
    const value = after ?? before;
    if (!what) return undefined;
    if (value === undefined) return { key };
    return { key, sentence: `${section} ${after === undefined ? 'no longer has' : 'has'} the ${what} ${show(value)}` };
  }

  if (field === 'topic' || field === 'preamble') return { subject: `the article's ${field}` };
  if (BOOKKEEPING.has(field)) return {};
  const [key, section] = [item, sectionOf(item)];
  if (field === 'positions')
    return before === undefined || after === undefined ? { key } : { key, sentence: `${section} was moved` };
  if (field === 'titles' && after === undefined) return { key, sentence: `${section} was removed`, removes: true };
  if (field === 'titles' && before === undefined && after !== undefined)
    return { key, sentence: `${section} was added, with the title ${show(after)}` };
  return FIELDS.has(field) ? { key, subject: `the ${FIELDS.get(field)} of ${section}` } : undefined;
}
