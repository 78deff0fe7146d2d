import type { Range } from '../yjs/character-ids.js';

// Putting a proposal into a text, or taking a passage out, so that the white space around it is still right.

/** The white space that belongs before and after a proposal. */
export type Spacing = [before: string, after: string];

const BLOCK_START = /^(?:#{1,6}\s|[-*+]\s|\d{1,9}[.)]\s|[>|]|```|~~~)/;
/** A line that nothing may be added to. */
const CLOSED_LINE = /^\s*(?:#{1,6}\s|\||```|~~~|=+$|-+$)/;
/** What begins the line of a list's item or of a quotation. */
const MARKER = /^[ \t]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[[ xX]\][ \t]+)?|>[ \t]*)+/;
/** How much of a neighbour is compared, to tell whether a rewrite and a text have the same one. */
const NEIGHBOUR_LENGTH = 12;

export const lineFeedsIn = (space: string): number => space.split('\n').length - 1;
/** Of white space, that is the indentation of what follows. */
const lastLineOf = (text: string): string => text.slice(text.lastIndexOf('\n') + 1);

/** The text on both sides of a range, and the white space between each and the range. */
function around(text: string, { from, to }: Range): { left: string; spacing: Spacing; right: string } {
  const [left, right] = [text.slice(0, from).trimEnd(), text.slice(to).trimStart()];
  return { left, spacing: [text.slice(left.length, from), text.slice(to, text.length - right.length)], right };
}

/** The run of white space that an index is in or beside. It may be empty. */
export function gapAt(text: string, index: number): Range {
  const { left, right } = around(text, { from: index, to: index });
  return { from: left.length, to: text.length - right.length };
}

function trimmed(text: string, { from, to }: Range): Range {
  const passage = text.slice(from, to);
  const start = to - passage.trimStart().length;
  return { from: start, to: start + passage.trim().length };
}

/** At an end of the text there is no neighbour to keep apart from, so the other side's white space serves. */
export function spacingAround(text: string, passage: Range): Spacing {
  const { left, spacing, right } = around(text, trimmed(text, passage));
  const [before, after] = spacing;
  if (!left && !right) return ['\n\n', '\n\n'];
  const like = (other: string, indent: string): string =>
    lineFeedsIn(other) ? '\n'.repeat(lineFeedsIn(other)) + indent : other;
  return [left ? before : like(after, lastLineOf(before)), right ? after : like(before, '')];
}

/** The white space that a rewrite had around a proposal, made to fit the place in a text where that would go. */
export function spacingFrom(rewrite: string, proposed: string, text: string, index: number): Spacing {
  const gap = gapAt(text, index);
  // The ends of the text are the ends of paragraphs.
  const space = gap.from > 0 && gap.to < text.length ? text.slice(gap.from, gap.to) : '\n\n';
  const left = text.slice(Math.max(0, gap.from - NEIGHBOUR_LENGTH), gap.from);
  const right = text.slice(gap.to, gap.to + NEIGHBOUR_LENGTH);
  const words = proposed.trim();
  let best: { spacing: Spacing; score: number } = { spacing: [space || ' ', space || ' '], score: -1 };
  for (let from = words ? rewrite.indexOf(words) : -1; from >= 0; from = rewrite.indexOf(words, from + words.length)) {
    const range = { from, to: from + words.length };
    const theirs = around(rewrite, range);
    const same = [left !== '' && theirs.left.endsWith(left), right !== '' && theirs.right.startsWith(right)];
    // Words that shared a line with the proposal may be gone. It must not join the line of others in their place.
    const fit = (own: string, kept: boolean | undefined): string =>
      kept || lineFeedsIn(own) || !lineFeedsIn(space) ? own : space;
    const [before, after] = spacingAround(rewrite, range);
    const score = same.filter(Boolean).length;
    if (score > best.score) best = { spacing: [fit(before, same[0]), fit(after, same[1])], score };
  }
  return best.spacing;
}

/** Someone may have gone on writing at a place. Their word stays whole, and so does their line if the proposal is one. */
function pastNewWords(text: string, from: number, [before, after]: Readonly<Spacing>): number {
  if (from === 0 || !before || !after) return from;
  const stop = lineFeedsIn(before) && lineFeedsIn(after) ? /\n/ : /\s/;
  const length = text.slice(from).search(stop);
  return length < 0 ? text.length : from + length;
}

/** Gives the text with a proposal at an index, unless it stands there already. */
export function insertAt(text: string, index: number, proposed: string, spacing: Readonly<Spacing>): string {
  let [before, after] = spacing;
  const words = proposed.trim();
  const near = gapAt(text, index);
  const gap = gapAt(text, pastNewWords(text, near.from, spacing));
  const [left, space, right] = [text.slice(0, gap.from), text.slice(gap.from, gap.to), text.slice(gap.to)];
  const standsAt = ({ from, to }: Range): boolean => text.endsWith(words, from) || text.startsWith(words, to);
  if (standsAt(near) || standsAt(gap)) return text;

  const lineBreak = lineFeedsIn(space) ? space : '\n\n';
  if (!lineFeedsIn(before) && CLOSED_LINE.test(lastLineOf(left))) before = lineBreak;
  if (!lineFeedsIn(after) && (!left || lineFeedsIn(space) > 0) && BLOCK_START.test(right)) after = lineBreak;
  // The neighbours stay as far apart as they were, and the next line keeps its indentation.
  if (lineFeedsIn(space) > Math.max(lineFeedsIn(before), lineFeedsIn(after))) after = space;
  if (lineFeedsIn(after))
    after = '\n'.repeat(lineFeedsIn(after)) + (lineFeedsIn(space) || !left ? lastLineOf(space) : '');
  const indent = lineFeedsIn(before) ? lastLineOf(before) : '';
  return (left ? left + before : indent) + words + (right ? after + right : left && space);
}

/** Gives the text without a passage. Of the white space on its two sides, the wider break stays. */
export function removeAt(text: string, passage: Range): string {
  let { from, to } = trimmed(text, passage);
  const start = text.slice(0, from).lastIndexOf('\n') + 1;
  const marker = MARKER.exec(text.slice(start, to))?.[0].length ?? 0;
  if (marker > 0 && from <= start + marker) {
    // An item's marker stays for as long as its line has words.
    const space = /^[ \t]*(?=\S)/.exec(text.slice(to))?.[0];
    if (space !== undefined && !text.slice(from, to).includes('\n'))
      return text.slice(0, start + marker) + text.slice(to + space.length);
    from = start;
  }
  const { left, spacing, right } = around(text, { from, to });
  const [before, after] = spacing;
  if (!right) return left && left + after;
  if (!lineFeedsIn(after)) return left + (lineFeedsIn(before) || !left ? before : after) + right;
  return left + '\n'.repeat(left ? Math.max(lineFeedsIn(before), lineFeedsIn(after)) : 0) + lastLineOf(after) + right;
}
