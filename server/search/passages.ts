import { atOnce } from '../../shared/base/slices.js';
import { readingWriters } from '../../shared/state/content.js';
import type { Source } from '../../shared/state/source.js';
import type { Passage } from '../storage/search-index.js';
import { type Cutting, cutsOf } from './cuts.js';

/** A text with what is known about it, before it is cut into passages. */
export interface Searchable extends Passage {
  /** For a text with several authors: where each one's run ends. */
  readonly runs?: readonly { readonly end: number; readonly author: string }[];
  /** For a text that members edit: how to cut it, so that an edit leaves the other passages and their vectors alone. */
  readonly format?: Cutting;
  /** It is put together from several fields, so a place in it would mean nothing. */
  readonly assembled?: true;
}

/** A text handle's content, and who wrote which part of it. */
export function authoredText(source: Source, name: string): Pick<Searchable, 'text' | 'author' | 'runs'> {
  const { text, runs } = atOnce(readingWriters(source.doc, name));
  return { text, author: '', runs: runs.map(({ to, client }) => ({ end: to, author: source.authorOf(client) })) };
}

/** Only the first passage has the path, so that a rename indexes one passage again, and a path is found once. */
export function* passagesOf({ runs, format, assembled: _, path, ...whole }: Searchable): Generator<Passage> {
  const { text } = whole;
  let first = path === undefined ? undefined : { path };
  let run = 0;
  for (const { start, end } of cutsOf(text, format)) {
    const shares = new Map<string, number>();
    while ((runs?.[run]?.end ?? Infinity) <= start) run++;
    for (let from = start, at = run, next = runs?.[at]; next && from < end; next = runs?.[++at]) {
      const to = Math.min(next.end, end);
      shares.set(next.author, (shares.get(next.author) ?? 0) + to - from);
      from = to;
    }
    const author = [...shares].sort((a, b) => b[1] - a[1])[0]?.[0] ?? whole.author;
    const passage = { ...whole, author, ...first };
    yield end - start === text.length ? passage : { ...passage, text: text.slice(start, end), excerpt: true };
    first = undefined;
  }
  // With nothing to read in it, it is still found by its path.
  if (first) yield { ...whole, ...first, text: first.path };
}

/** Where a name such as `parseHTTPDate` begins its next word. */
const INNER_WORD = /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;

function withInnerWords(code: string): string {
  const names = (code.match(/[\p{L}\d]+/gu) ?? []).map((name) => name.split(INNER_WORD));
  return [code, ...names.filter((words) => words.length > 1).flat()].join('\n');
}

/** All that finds a passage. A name in code or in a path is found whole, and by each of its words. */
export function wordsToFind({ text, tags, path = '', speaker = '' }: Passage, format: Searchable['format']): string {
  return [format === 'code' ? withInnerWords(text) : text, ...tags, speaker, withInnerWords(path)].join('\n');
}
