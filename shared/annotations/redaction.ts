import { patchOf } from '../merge/patch.js';
import { sourceOf } from '../state/patches.js';
import { type Range, without } from '../yjs/character-ids.js';

const GAP = '[…]';
const WORD = /[\p{L}\p{M}\p{N}]+/gu;

const ascending = (ranges: Range[]): Range[] => ranges.sort((a, b) => a.from - b.from);

/** The ranges of one text that another does not have. What only moved is still there. */
function missing(text: string, other: string): Range[] {
  const { edits, moves } = patchOf(text, other);
  return without(
    edits.map(({ index, remove }) => ({ from: index, to: index + remove })),
    ascending(moves.map(sourceOf)),
  );
}

/** Ranges with only white space between them make one gap. */
function withGaps(text: string, ranges: readonly Range[]): string {
  const joined: { from: number; to: number }[] = [];
  for (const { from, to } of ranges) {
    const last = joined.at(-1);
    if (last && !text.slice(last.to, from).trim()) last.to = Math.max(last.to, to);
    else joined.push({ from, to });
  }
  let kept = '';
  let done = 0;
  for (const { from, to } of joined) {
    kept += text.slice(done, from) + text.slice(from, to).replace(/\S(.*\S)?/s, GAP);
    done = to;
  }
  return kept + text.slice(done);
}

/** An earlier text, with a gap for each passage that the present one no longer has. */
export const redact = (earlier: string, present: string): string => withGaps(earlier, missing(earlier, present));

export const wordsIn = (text: string): Set<string> => new Set(text.match(WORD));

/** The words of `some` that a text has too. */
export function sharedWords(some: string, text: string): string[] {
  const all = wordsIn(text);
  return [...wordsIn(some)].filter((word) => all.has(word));
}

/**
 * A proposal for a passage is partly new and partly copied. This keeps what is new, and puts a gap for what it took
 * from one of `originals` and the passage no longer has, and for any word not its `own` that is nowhere in the text.
 */
export function redactProposal(
  proposed: string,
  copied: { readonly originals: readonly string[]; readonly own: ReadonlySet<string> },
  present: { readonly passage: string; readonly text: string },
): string {
  const absent = missing(proposed, present.passage);
  const passages = copied.originals
    .flatMap((original) => without(absent, missing(proposed, original)))
    .filter(({ from, to }) => !present.text.includes(proposed.slice(from, to).trim()));
  const standing = wordsIn(present.text);
  const words = [...proposed.matchAll(WORD)]
    .filter(([word]) => !copied.own.has(word) && !standing.has(word))
    .map(({ 0: word, index }) => ({ from: index, to: index + word.length }));
  return withGaps(proposed, ascending([...passages, ...words]));
}
