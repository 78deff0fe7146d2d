import type * as Y from 'yjs';
import type { z } from 'zod';
import type { anchorSchema } from '../protocol/operations/annotations.js';
import type { RichText } from '../rich/fragments.js';
import type { Quoted } from '../rich/quotations.js';
import { type Destination, Moves, nextMove } from '../state/moves.js';
import { type CharacterId, CharacterIds, type Range } from '../yjs/character-ids.js';

export type Anchor = z.infer<typeof anchorSchema>;

/** No character has this id, so an anchor to it is a passage that was deleted. */
export const NOWHERE = { client: 0, clock: Number.MAX_SAFE_INTEGER };

export const isNowhere = ({ first }: Anchor): boolean => first.clock === NOWHERE.clock;

/** How many parts of one passage are followed through moves. It bounds what forged records can cost. */
const MAX_PARTS = 100_000;

type Span = Pick<Anchor, 'first' | 'last' | 'moves'>;

/** One reading of a text, in which anchors are made and found. Make a new one after the text changes. */
export interface Anchors {
  readonly text: string;
  /** Given if the text is a fragment's Markdown. */
  readonly rich?: RichText;
  /** An anchor on a range. With no range, or an empty one, it is on a passage that was deleted. */
  on(range: Quoted | undefined, quote?: string): Anchor;
  /** Whether the anchor can have been made in this text, even if its passage is deleted. */
  knows(anchor: Anchor): boolean;
  /** Where the passage stands, unless all of it is deleted. */
  locate(anchor: Anchor): Quoted | undefined;
  /** The index just after an anchor's first character, or just before its last. Deleted ones are passed over. */
  beside(anchor: Anchor, side: 'after' | 'before'): number | undefined;
}

/** Anchors in a plain text. They follow its records of moves. */
export class TextAnchors implements Anchors {
  readonly #root: Y.Text;
  readonly #ids: CharacterIds;
  #moves: Moves | undefined;

  #used: ((item: Y.Item | undefined, move?: number) => void) | undefined;
  readonly #nextMove: number;

  constructor(root: Y.Text) {
    this.#root = root;
    this.#nextMove = nextMove(root);
    this.#ids = new CharacterIds(root);
  }

  get text(): string {
    return this.#ids.text;
  }

  on(range: Range | undefined, quote = ''): Anchor {
    const [first, last] =
      range && range.from < range.to ? [range.from, range.to - 1].map((at) => this.#ids.idAt(at)) : [];
    const moves = this.#nextMove;
    return { quote, first: first ?? NOWHERE, last: last ?? NOWHERE, ...(first && moves > 0 && { moves }) };
  }

  knows({ first, last, moves = 0 }: Anchor): boolean {
    return moves <= this.#nextMove && !!this.#ids.itemOf(first) && !!this.#ids.itemOf(last);
  }

  /** If moves have taken the passage apart, it is its longest part. */
  locate(anchor: Anchor): Range | undefined {
    const found: Range[] = [];
    const spans: Span[] = [anchor];
    for (const span of spans) {
      const { stayed, left } = this.#partsOf(span);
      if (stayed) found.push(stayed);
      for (const part of left) if (spans.length < MAX_PARTS) spans.push(part);
    }
    let longest: Range | undefined;
    let joined: Range | undefined;
    for (const { from, to } of found.sort((a, b) => a.from - b.from)) {
      const touches = joined && !this.text.slice(joined.to, from).trim();
      joined = joined && touches ? { from: joined.from, to: Math.max(joined.to, to) } : { from, to };
      if (!longest || this.#size(joined) > this.#size(longest)) longest = joined;
    }
    return longest;
  }

  beside(anchor: Anchor, side: 'after' | 'before'): number | undefined {
    const back = side === 'after';
    let { moves = 0 } = anchor;
    let id = back ? anchor.first : anchor.last;
    let item: Y.Item | null | undefined = this.#ids.itemOf(id);
    while (item) {
      if (!item.deleted && item.countable) return this.#ids.indexOf(item, id.clock) + (back ? 1 : 0);
      const [start, end] = back ? [item.id.clock, id.clock + 1] : [id.clock, item.id.clock + item.length];
      const moved = this.#destinations(item, start, end, moves).at(back ? -1 : 0);
      if (moved) {
        [id, moves] = [back ? moved.last : moved.first, moved.move + 1];
        item = this.#ids.itemOf(id);
      } else {
        item = back ? item.left : item.right;
        if (!item) return back ? 0 : this.text.length;
        id = back ? item.lastId : item.id;
      }
    }
    return undefined;
  }

  /** Calls `used` with each item, and each record of moves, that finding an anchor goes through. */
  trace(anchor: Anchor, used: (item: Y.Item | undefined, move?: number) => void): void {
    this.#used = used;
    this.locate(anchor);
    this.beside(anchor, 'after');
    this.beside(anchor, 'before');
    this.#used = undefined;
  }

  #size({ from, to }: Range): number {
    return this.text.slice(from, to).trim().length;
  }

  /** What is still between two characters, and the passages that have left from there. */
  #partsOf({ first, last, moves = 0 }: Span): { stayed?: Range | undefined; left: Iterable<Span> } {
    const [head, tail] = [this.#ids.itemOf(first), this.#ids.itemOf(last)];
    if (!head || !tail) return { left: [] };
    const from = this.#ids.indexOf(head, first.clock);
    const to = this.#ids.indexOf(tail, last.clock) + (tail.deleted ? 0 : 1);
    const stayed = from < to ? { from, to } : undefined;
    // What left from the middle of a passage does not take its anchor along.
    if (from > to || this.#nextMove <= moves || !(head.deleted || tail.deleted)) return { stayed, left: [] };

    const left = new Map<object, { first: CharacterId; last: CharacterId; moves: number }>();
    for (let item: Y.Item | null = head; item; item = item.right) {
      const start = item === head ? first.clock : item.id.clock;
      const end = item === tail ? last.clock + 1 : item.id.clock + item.length;
      for (const { passage, move, ...ends } of this.#destinations(item, start, end, moves))
        left.set(passage, { first: left.get(passage)?.first ?? ends.first, last: ends.last, moves: move + 1 });
      if (item === tail) return { stayed, left: left.values() };
    }
    return { left: [] };
  }

  #destinations(item: Y.Item, start: number, end: number, since: number): Destination[] {
    if (!item.deleted) return [];
    this.#moves ??= new Moves(this.#root);
    const found = this.#moves.of(item.id.client, start, end, since);
    for (const { first, last, move } of this.#used ? found : [])
      for (const one of [item, this.#ids.itemOf(first), this.#ids.itemOf(last)]) this.#used?.(one, move);
    return found;
  }
}

export const sameRange = (a: Range | undefined, b: Range | undefined): boolean =>
  a?.from === b?.from && a?.to === b?.to;

/** Where some words are, if they stand in a text exactly once. */
export function onlyIndexOf(text: string, words: string): number | undefined {
  const index = words ? text.indexOf(words) : -1;
  return index < 0 || text.includes(words, index + 1) ? undefined : index;
}
