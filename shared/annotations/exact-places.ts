import type { Quoted } from '../rich/quotations.js';
import { type Anchor, type Anchors, isNowhere } from './anchors.js';

// A suggestion that was made on purpose is for exact characters, white space included.

/** A passage, or with `side`, the point beside a character. */
export type Spot = Anchor & { readonly side?: 'after' | 'before' | undefined };

/** What an insertion stood at the end of. It goes behind whatever others add to that word or line. */
export type Ending = 'word' | 'line';

const RESTS: Record<Ending, RegExp> = { word: /[\p{L}\p{M}\p{N}]*/uy, line: /[^\n]*/y };

/** The index at which the word or line that an index is in ends. */
export function endOf(ending: Ending, text: string, index: number): number {
  const rest = new RegExp(RESTS[ending]);
  rest.lastIndex = index;
  return index + (rest.exec(text)?.[0].length ?? 0);
}

export function endingAt(text: string, index: number, proposed: string): Ending | undefined {
  if (!text[index - 1]?.trim()) return undefined;
  if (proposed.startsWith('\n') && endOf('line', text, index) === index) return 'line';
  return endOf('word', proposed, 0) === 0 && endOf('word', text, index) === index ? 'word' : undefined;
}

/** A point holds on to a word rather than to white space, since a move leaves that behind. */
export function spotOn(range: Quoted, anchors: Anchors): Spot {
  const { from, to } = range;
  const { text } = anchors;
  if (from < to) return anchors.on(range);
  const isBefore = from === 0 || (!text[from - 1]?.trim() && !!text[from]?.trim());
  return isBefore
    ? { ...anchors.on({ from, to: from + 1 }), side: 'before' }
    : { ...anchors.on({ from: from - 1, to: from }), side: 'after' };
}

/** Where a spot is now. It is `lost` once its characters are deleted, and is then the point where they were. */
export function findSpot(spot: Spot, anchors: Anchors): Quoted & { readonly lost: boolean } {
  const passage = anchors.locate(spot);
  if (passage && !spot.side) return { ...passage, lost: false };
  const index = anchors.beside(spot, spot.side ?? 'after') ?? 0;
  // An empty text has no character to hold on to, and its start is never lost.
  return { from: index, to: index, lost: !passage && !(spot.side && isNowhere(spot)) };
}
