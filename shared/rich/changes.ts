import { offThread, type Work } from '../base/slices.js';
import { diffText } from '../merge/diff.js';
import { isHighSurrogate } from '../yjs/characters.js';
import type { RichText } from './fragments.js';

/** What changed between two readings of one Y.Doc's fragment. Only the blocks that were printed again are compared. */
export function* editsBetween(
  earlier: RichText | undefined,
  later: RichText,
): Work<{ index: number; before: string; after: string }[]> {
  const [a, b] = [earlier?.blocks ?? [], later.blocks];
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head]?.block === b[head]?.block) head++;
  while (head + tail < shortest && a.at(-1 - tail)?.block === b.at(-1 - tail)?.block) tail++;
  const start = b[head - 1]?.to ?? 0;
  const between = ({ text, blocks }: Omit<RichText, 'root'>): string =>
    text.slice(start, blocks[blocks.length - tail]?.from);
  const [old, now] = [earlier ? between(earlier) : '', between(later)];
  // Typing is told by the character, so that a run of it joins into one edit.
  const length = Math.min(old.length, now.length);
  let same = 0;
  while (same < length && old[same] === now[same]) same++;
  if (isHighSurrogate(old.charCodeAt(same - 1))) same--;
  if (
    old.length !== now.length &&
    (old.length < now.length ? now.endsWith(old.slice(same)) : old.endsWith(now.slice(same)))
  ) {
    const extra = (text: string): string => text.slice(same, same + text.length - length);
    return [{ index: start + same, before: extra(old), after: extra(now) }];
  }
  const edits = yield* offThread(old.length + now.length, diffText, old, now);
  return edits.map(({ index, remove, insert }) => ({
    index: start + index,
    before: old.slice(index, index + remove),
    after: insert,
  }));
}
