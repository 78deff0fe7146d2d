import { countsOf, indexesIn } from '../base/arrays.js';
import { align, type Block, eachKept } from './align.js';
import { byNewUnit, byOldUnit, type Change, changeOf, isRemoval } from './change.js';
import { differingBlocks } from './differences.js';
import { findMoves, lengthOf, type MovedUnits, piecesOf } from './moves.js';
import type { Outline } from './outline.js';
import { breaksIn, type Segments, standsAlone, termsOf } from './segments.js';
import { tieByWords, tieEquals, tieInsertions, tieMoves, tieNested, tieUnchanged } from './ties.js';
import type { Passage, Version } from './versions.js';

/** A passage of the base and what a writer made of it. One that is `whole` is not compared in parts. */
export interface Comparison {
  readonly base: Passage;
  readonly side: Passage;
  readonly whole: boolean;
}

/** How much of the shorter of two sentences in the same place must recur for one to be a version of the other. */
const EDITED_SHARE = 0.4;

/** For each comparison its changes, ascending, each as narrow as the evidence allows. Moves may cross comparisons. */
export function changesOf(base: Version, side: Version, comparisons: readonly Comparison[]): Change[][] {
  const unmatched: Change[] = [];
  const moved = unmistakable(base, side);
  const found = comparisons.map((comparison) => changesIn(comparison, moved, unmatched));
  linkMoves(base, side, unmatched);
  const all = found.map((changes) => {
    const joined = joinRemovals(base.outline, changes);
    tieMoves(joined);
    tieInsertions(side.outline, joined);
    tieUnchanged(base.outline, side.outline, joined);
    return joined;
  });
  tieNested(base, side, all.flat());
  tieByWords(base, side, all.flat());
  tieEquals(base, side, all.flat());
  return all;
}

/** The units that stand once in each text. One that is in a difference has moved, and was not edited there. */
function unmistakable(base: Version, side: Version): MovedUnits {
  const [was, is] = [countsOf(base.outline.items), countsOf(side.outline.items)];
  const unitsOf = ({ outline: { items } }: Version): Set<number> =>
    new Set([...items.keys()].filter((unit) => was.get(items[unit] ?? '') === 1 && is.get(items[unit] ?? '') === 1));
  return { left: unitsOf(base), arrived: unitsOf(side) };
}

/** It adds to `unmatched` the changes that are not edits of what stood there. */
function changesIn({ base: was, side: is, whole }: Comparison, moved: MovedUnits, unmatched: Change[]): Change[] {
  const [base, side] = [was.version.outline, is.version.outline];
  if (whole) {
    if (base.slice(was.start, was.end) === side.slice(is.start, is.end)) return [];
    const change = changeOf({ from: was.start, to: was.end, start: is.start, end: is.end });
    if (was.start === was.end || is.start === is.end) unmatched.push(change);
    return [change];
  }
  const changes: Change[] = [];
  // The white space at a text's start is merged apart.
  let [old, now] = was.start > 0 && is.start > 0 ? [was.start - 1, is.start - 1] : [was.start, is.start];
  const respacedUpTo = (limit: number) => {
    for (old++, now++; old < limit; old++, now++) {
      if (base.gap(old) !== side.gap(now)) changes.push(changeOf({ from: old, to: old, start: now, end: now }));
    }
  };
  for (const block of differingBlocks(was, is).flatMap((one) => piecesOf(was.version, is.version, one, moved))) {
    respacedUpTo(block.from);
    let { from, start } = block;
    const unmatchedUpTo = (to: number, end: number) => {
      for (const part of splitByPosition(base, side, { from, to, start, end })) {
        const change = changeOf(part);
        changes.push(change);
        unmatched.push(change);
      }
    };
    for (const edited of matchByWords(base, side, block)) {
      unmatchedUpTo(edited.from, edited.start);
      changes.push(changeOf(edited));
      from = edited.to;
      start = edited.end;
    }
    unmatchedUpTo(block.to, block.end);
    old = block.to;
    now = block.end;
  }
  respacedUpTo(was.end);
  return changes;
}

/** The parts of a block that share enough words to be versions of each other, splits and joins included. */
function matchByWords(base: Segments, side: Segments, block: Block): Block[] {
  if (block.from === block.to || block.start === block.end) return [];
  const spread = (sentences: Segments, from: number, to: number) => {
    const terms: string[] = [];
    const owners: { index: number; length: number }[] = [];
    for (let index = from; index < to; index++) {
      const own = termsOf(sentences.slice(index, index + 1));
      const owner = { index, length: lengthOf(own) };
      for (const term of own) {
        terms.push(term);
        owners.push(owner);
      }
    }
    return { terms, owners };
  };
  const a = spread(base, block.from, block.to);
  const b = spread(side, block.start, block.end);
  const matches: Block[] = [];
  let shared = 0;
  let pair = -1;
  eachKept(align(a.terms, b.terms), a.terms.length, (i, j) => {
    const old = a.owners[i];
    const now = b.owners[j];
    if (!old || !now) return;
    // Both indexes only grow, so their sum tells one pair from the next.
    if (pair !== old.index + now.index) shared = 0;
    pair = old.index + now.index;
    shared += a.terms[i]?.length ?? 0;
    if (shared < EDITED_SHARE * Math.min(old.length, now.length)) return;
    const last = matches.at(-1);
    if (last && (old.index < last.to || now.index < last.end)) {
      last.to = old.index + 1;
      last.end = now.index + 1;
    } else {
      matches.push({ from: old.index, to: old.index + 1, start: now.index, end: now.index + 1 });
    }
  });
  return matches;
}

/** Pairs off text that shares no words by paragraph, else by line, else by sentence, where the counts agree. */
function splitByPosition(base: Segments, side: Segments, block: Block, breaks = 2): Block[] {
  const { from, to, start, end } = block;
  if (start === end) return indexesIn(from, to).map((old) => ({ from: old, to: old + 1, start, end }));
  if (from === to || breaks < 0) return [block];
  const cuts = (sentences: Segments, first: number, limit: number): number[] =>
    indexesIn(first + 1, limit + 1).filter((cut) => cut === limit || breaksIn(sentences.gap(cut)) >= breaks);
  const old = cuts(base, from, to);
  const now = cuts(side, start, end);
  if (old.length !== now.length) return splitByPosition(base, side, block, breaks - 1);
  return old.flatMap((cut, i) => {
    const part = { from: old[i - 1] ?? from, to: cut, start: now[i - 1] ?? start, end: now[i] ?? end };
    return splitByPosition(base, side, part, breaks - 1);
  });
}

/** Notes where the sentences went that vanished in one place and appeared, perhaps edited, in another. */
function linkMoves(base: Version, side: Version, changes: readonly Change[]): void {
  const [sources, targets] = [byOldUnit(changes), byNewUnit(changes)];
  const moves = findMoves(base, side, [...sources.keys()], [...targets.keys()]);
  for (const [old, change] of sources) {
    const now = moves.get(old);
    const target = now === undefined ? undefined : targets.get(now);
    if (now === undefined || !target || target === change) continue;
    if (target !== change.movedTo.at(-1)) change.movedTo.push(target);
    change.arrivals.push(now);
    target.receives = true;
  }
}

/** Makes one change of an item that was removed with its content, of a passage that moved together, and of adjacent lines of code. */
function joinRemovals(base: Outline, changes: readonly Change[]): Change[] {
  const belongs = (last: Change, { from, to, movedTo }: Change): boolean => {
    if (base.parentOf(from) >= last.from) return true;
    if (last.movedTo[0] !== movedTo[0]) return false;
    return movedTo.length > 0 || (breaksIn(base.gap(from)) < 2 && !base.items.slice(from - 1, to).some(standsAlone));
  };
  const joined: Change[] = [];
  for (const change of changes) {
    const last = joined.at(-1);
    if (last?.to !== change.from || !isRemoval(last) || !isRemoval(change) || !belongs(last, change)) {
      joined.push(change);
      continue;
    }
    last.to = change.to;
    last.arrivals.push(...change.arrivals);
    last.movedTo.push(...change.movedTo.filter((target) => target !== last.movedTo.at(-1)));
  }
  return joined;
}
