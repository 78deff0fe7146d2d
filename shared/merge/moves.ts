import { groupBy, indexesIn } from '../base/arrays.js';
import type { Block } from './align.js';
import { hasWords, termsOf } from './segments.js';
import type { Version } from './versions.js';

/** How much of the longer of two sentences in different places must recur for one to be a version of the other. */
const MOVED_SHARE = 0.6;
/** A word in more sentences than this says nothing about where one of them went. */
const RARE_WORD_SENTENCES = 4;

export function lengthOf(terms: Iterable<string>): number {
  let length = 0;
  for (const term of terms) length += term.length;
  return length;
}

/** For the units that vanished from `base`, those that appeared in `side` and are the same, perhaps edited. */
export function findMoves(
  base: Version,
  side: Version,
  vanished: readonly number[],
  appeared: readonly number[],
): Map<number, number> {
  const moves = new Map<number, number>();
  const taken = new Set<number>();
  for (const names of [({ keys }: Version) => keys, ({ outline }: Version) => outline.items]) {
    const free = appeared.filter((now) => !taken.has(now)).reverse();
    const arrivals = groupBy(free, (now) => names(side)[now]);
    for (const old of vanished) {
      const now =
        moves.has(old) || !hasWords(base.outline.items[old]) ? undefined : arrivals.get(names(base)[old])?.pop();
      if (now === undefined) continue;
      moves.set(old, now);
      taken.add(now);
    }
  }
  if (moves.size === vanished.length || taken.size === appeared.length) return moves;
  const unexplained = appeared.filter((now) => !taken.has(now));
  const similarTo = similarityIndex(side, unexplained);
  for (const old of vanished) {
    const now = moves.has(old) ? undefined : similarTo(base.outline.items[old] ?? '');
    if (now !== undefined) moves.set(old, now);
  }
  return moves;
}

/** Gives a function that finds, among some units, the one that has at least `share` of its words in common with a text. */
export function similarityIndex(
  { outline }: Version,
  units: readonly number[],
  share = MOVED_SHARE,
): (text: string) => number | undefined {
  const holders = new Map<string, number[]>();
  const termsByUnit = new Map<number, { terms: Set<string>; length: number }>();
  for (const unit of units) {
    const terms = new Set(termsOf(outline.items[unit] ?? ''));
    termsByUnit.set(unit, { terms, length: lengthOf(terms) });
    for (const term of terms) {
      const others = holders.get(term);
      if (!others) holders.set(term, [unit]);
      else if (others.length <= RARE_WORD_SENTENCES) others.push(unit);
    }
  }
  return (text) => {
    const terms = [...new Set(termsOf(text))];
    const votes = new Map<number, number>();
    for (const term of terms) {
      const found = holders.get(term) ?? [];
      if (found.length <= RARE_WORD_SENTENCES)
        for (const unit of found) votes.set(unit, (votes.get(unit) ?? 0) + term.length);
    }
    const [first, second] = [...votes].sort((a, b) => b[1] - a[1]);
    const best = first?.[1] === second?.[1] ? undefined : first?.[0];
    const other = best === undefined ? undefined : termsByUnit.get(best);
    if (!other) return undefined;
    const shared = lengthOf(terms.filter((term) => other.terms.has(term)));
    return shared >= share * Math.max(lengthOf(terms), other.length) ? best : undefined;
  };
}

/** The units that a side took from their places, and those that it put in new ones. */
export interface MovedUnits {
  readonly left: ReadonlySet<number>;
  readonly arrived: ReadonlySet<number>;
}

type Piece = Block & { moved: boolean };

/**
 * Cuts a block so that nothing is compared with what merely took its place: what moved stands apart, and so does a
 * unit that was edited among others that came or went. A piece that `moved` has units on one side only.
 */
export function piecesOf(base: Version, side: Version, block: Block, { left, arrived }: MovedUnits): Piece[] {
  const pieces: Piece[] = [];
  let { from, start } = block;
  const cutAt = (to: number, end: number, moved = false): void => {
    if (to > from || end > start) pieces.push({ from, to, start, end, moved });
    [from, start] = [to, end];
  };
  const runEnd = (at: number, limit: number, units: ReadonlySet<number>, inside: boolean): number => {
    let end = at;
    while (end < limit && units.has(end) === inside) end++;
    return end;
  };
  while (from < block.to || start < block.end) {
    cutAt(runEnd(from, block.to, left, true), start, true);
    cutAt(from, runEnd(start, block.end, arrived, true), true);
    const [to, end] = [runEnd(from, block.to, left, false), runEnd(start, block.end, arrived, false)];
    if (from < to && start < end && to - from !== end - start) {
      for (const [old, now] of closestPairs(base, side, { from, to, start, end })) {
        cutAt(old, now);
        cutAt(old + 1, now + 1);
      }
    }
    cutAt(to, end);
  }
  return pieces;
}

/** The units of a block that are each other's likeliest version, as far as they are in one order. */
function closestPairs(base: Version, side: Version, { from, to, start, end }: Block): [old: number, now: number][] {
  const forward = similarityIndex(side, indexesIn(start, end));
  const backward = similarityIndex(base, indexesIn(from, to));
  const pairs: [number, number][] = [];
  for (let old = from; old < to; old++) {
    const now = forward(base.outline.items[old] ?? '');
    if (now !== undefined && now > (pairs.at(-1)?.[1] ?? -1) && backward(side.outline.items[now] ?? '') === old)
      pairs.push([old, now]);
  }
  return pairs;
}
