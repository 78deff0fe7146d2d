import type { RichText } from '../rich/fragments.js';
import { placeOf, runsIn, shownBeside } from '../rich/places.js';
import type { Quoted } from '../rich/quotations.js';
import type { Range } from '../yjs/character-ids.js';
import { type Anchor, type Anchors, NOWHERE, onlyIndexOf } from './anchors.js';

/** Fewer characters than this may well be typed again somewhere else. */
const MIN_DISTINCT = 4;

/**
 * Anchors in a fragment's Markdown. Syntax has no ids, so an anchor names the characters nearest to its ends, and how
 * far from those its ends are.
 */
export class RichAnchors implements Anchors {
  constructor(readonly rich: RichText) {}

  get text(): string {
    return this.rich.text;
  }

  on(range: Quoted | undefined, quote = ''): Anchor {
    const { rich } = this;
    if (!range || range.from >= range.to) return { quote, first: NOWHERE, last: NOWHERE };
    const [next, previous] = [shownBeside(rich, range.from, 'after'), shownBeside(rich, range.to, 'before')];
    const [first, last] = next && next.from < range.to ? [next, previous] : [previous ?? next, previous ?? next];
    if (!first || !last) return { quote, first: NOWHERE, last: NOWHERE };
    const shift = { from: range.from - first.from, to: range.to - last.to };
    const passage = this.text.slice(range.from, range.to);
    const characters = [...runsIn(rich, range)].reduce((sum, { from, to }) => sum + to - from, 0);
    const isDistinct = characters >= MIN_DISTINCT && (quote || passage) === passage && this.#only(passage);
    return {
      quote: isDistinct ? passage : quote,
      first: { client: first.client, clock: first.clock },
      last: { client: last.client, clock: last.clock },
      ...((shift.from !== 0 || shift.to !== 0) && { shift }),
      ...(isDistinct && { once: true }),
      ...(range.plain && { plain: true }),
    };
  }

  knows({ first, last }: Anchor): boolean {
    return !!placeOf(this.rich, first) && !!placeOf(this.rich, last);
  }

  locate(anchor: Anchor): Quoted | undefined {
    const range = this.#span(anchor);
    return range && range.from < range.to ? { ...range, ...(anchor.plain && { plain: true }) } : undefined;
  }

  beside(anchor: Anchor, side: 'after' | 'before'): number | undefined {
    const range = this.#span(anchor);
    return range && (side === 'after' ? Math.min(range.from + 1, range.to) : Math.max(range.to - 1, range.from));
  }

  #only(passage: string): Range | undefined {
    const from = onlyIndexOf(this.text, passage);
    return from === undefined ? undefined : { from, to: from + passage.length };
  }

  #span(anchor: Anchor): Range | undefined {
    const { rich } = this;
    const [head, tail] = [placeOf(rich, anchor.first), placeOf(rich, anchor.last)];
    const { from: before = 0, to: after = 0 } = anchor.shift ?? {};
    const isThere = (place: Range | undefined): boolean => !!place && place.from < place.to;
    // An editor splits, joins and converts blocks by typing their text again. Words that stood once are then the same.
    const again = anchor.once && anchor.quote && !(isThere(head) && isThere(tail)) && this.#only(anchor.quote);
    if (again) return again;
    const [first, last] = [head ?? this.#edge(tail, 'from'), tail ?? this.#edge(head, 'to')];
    if (!first || !last || first.from > last.to) return undefined;
    if (first.from === last.to) return { from: first.from, to: first.from };
    const within = (index: number, { from, to }: Range): number =>
      Math.max(
        shownBeside(rich, from, 'before')?.to ?? 0,
        Math.min(index, shownBeside(rich, to, 'after')?.from ?? this.text.length),
      );
    return { from: within(first.from + before, first), to: within(last.to + after, last) };
  }

  /** If the block with one end of a passage is deleted, the passage goes to the edge of the block with the other. */
  #edge(place: Range | undefined, side: 'from' | 'to'): Range | undefined {
    const placed = place && this.rich.blocks.find(({ to }) => to >= place.to);
    const leaf = place && placed?.block.leaves.find(({ to }) => placed.from + to >= place.to);
    return placed && leaf && { from: placed.from + leaf[side], to: placed.from + leaf[side] };
  }
}
