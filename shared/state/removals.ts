import { compareText } from '../base/json.js';
import type { Work } from '../base/slices.js';
import type { TextPatch } from '../merge/patch.js';
import { UNSPACED } from '../merge/segments.js';
import type { Span } from '../protocol/operations/history.js';
import { partsWithin, without } from '../yjs/character-ids.js';
import { sourceOf } from './patches.js';

/** How many of one member's words a change deleted or replaced. */
export interface Removal {
  /** The member who had written the words. */
  readonly author: string;
  /** In scripts that have no spaces, each character counts as a word. */
  readonly words: number;
}

const TOKEN = new RegExp(`[${UNSPACED}]|[^\\s${UNSPACED}]+`, 'gu');
/** A list's marker or a full stop is no word. */
const MEANINGFUL = /[\p{L}\p{N}\p{Extended_Pictographic}]/u;

function* countWords(text: string): Work<number> {
  let count = 0;
  for (const [token] of text.matchAll(TOKEN)) {
    if (MEANINGFUL.test(token)) count++;
    yield;
  }
  return count;
}

/** Whose words a patch removes, by name, given the spans of the text before it. Moved words are not removed. */
export function* removalsOf(spans: readonly Span[], { edits, moves }: TextPatch): Work<Removal[]> {
  const counts = new Map<string, number>();
  const moved = moves.map(sourceOf).sort((a, b) => a.from - b.from);
  for (const { index, remove } of edits) {
    for (const lost of without([{ from: index, to: index + remove }], moved)) {
      for (const [{ from, to }, span] of partsWithin(spans, lost)) {
        const words = yield* countWords(span.text.slice(from - span.from, to - span.from));
        if (words > 0) counts.set(span.author, (counts.get(span.author) ?? 0) + words);
      }
    }
  }
  return [...counts].map(([author, words]) => ({ author, words })).sort((a, b) => compareText(a.author, b.author));
}
