import { LEDGER, SHARED } from '../protocol/names.js';
import type { HistoryEntry } from '../protocol/operations/history.js';
import type { Json } from '../state/json.js';

/** A change to the article, in the words of its outline. Models act on these, so they hold ids, never storage keys. */
interface ArticleChange {
  /** The storage key of the section that it is about. */
  readonly key?: string;
  /** What changed, to be followed by how. */
  readonly subject?: string;
  /** The whole sentence. With neither this nor a subject, the change is only bookkeeping. */
  readonly sentence?: string;
  readonly removes?: boolean;
}

const FIELDS = new Map([
  ['titles', 'title'],
  ['levels', 'heading level'],
  ['descriptions', 'description'],
  ['plans', 'research plan'],
]);
const BOOKKEEPING = new Set(['removals', 'layouts', 'imported']);

const sectionOf = (key: string): string => `section ${key.split('~')[0]}`;

/** Takes the first and last change to one path. Gives nothing for a path that is not the article's. */
export function articleChangeOf(
  first: HistoryEntry,
  last: HistoryEntry,
  show: (value: Json) => string,
): ArticleChange | undefined {
  const { before } = first.kind === 'map' ? first : {};
  const { after, key: item = '' } = last.kind === 'map' ? last : {};
  if (last.partition === LEDGER && last.name === 'machines') {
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
