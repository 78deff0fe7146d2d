import { countsOf, indexesIn } from '../base/arrays.js';
import { byNewUnit, byOldUnit, type Change, isRemoval, isRespacing } from './change.js';
import { breaksIn, hasWords, type Segments, termsOf } from './segments.js';
import type { Version } from './versions.js';

// Ties say which of one writer's changes make no sense without another, so that they are refused together.

function tie(a: Change, b: Change): void {
  a.carries.push(b);
  b.carries.push(a);
}

/** A move lands at both of its ends or at neither. */
export function tieMoves(changes: readonly Change[]): void {
  for (const change of changes) for (const target of change.movedTo) tie(change, target);
}

/** A section or item that is removed goes or stays with all that it encloses. What a new one encloses needs it. */
export function tieNested(base: Version, side: Version, changes: readonly Change[]): void {
  const removals = byOldUnit(changes.filter(isRemoval));
  const additions = byNewUnit(changes.filter(({ from, to }) => from >= to));
  for (const change of changes) {
    if (isRespacing(change)) continue;
    const outer = isRemoval(change)
      ? removals.get(base.outline.parentOf(change.from))
      : additions.get(side.outline.parentOf(change.start));
    outer?.carries.push(change);
    if (outer && change.from < change.to) change.carries.push(outer);
  }
}

/** New sentences on the same line as a rewritten one may be the rest of that rewrite. */
export function tieInsertions(side: Segments, changes: readonly Change[]): void {
  changes.forEach((change, i) => {
    if (change.from < change.to || change.start === change.end) return;
    const before = changes[i - 1];
    const after = changes[i + 1];
    if (before?.to === change.from && breaksIn(side.gap(change.start)) === 0) before.carries.push(change);
    if (after?.from === change.to && breaksIn(side.gap(change.end)) === 0) after.carries.push(change);
  });
}

/**
 * A sentence that was folded into another elsewhere is no move that anyone could follow. But if only half of that
 * landed, its words would be lost or doubled. So it is tied to where most of the words went that it alone had.
 */
export function tieByWords(base: Version, side: Version, changes: readonly Change[]): void {
  const written = new Map<string, Change | undefined>();
  for (const change of changes) {
    for (const term of termsOf(side.outline.slice(change.start, change.end)))
      written.set(term, written.has(term) && written.get(term) !== change ? undefined : change);
  }
  const sentences = changes.flatMap((change) =>
    indexesIn(change.from, change.to).map((old) => ({
      change,
      terms: [...new Set(termsOf(base.outline.items[old] ?? ''))],
    })),
  );
  const counts = countsOf(sentences.flatMap(({ terms }) => terms));
  for (const { change, terms } of sentences) {
    const own = terms.filter((term) => counts.get(term) === 1);
    const targets = own.map((term) => written.get(term));
    for (const [target, count] of countsOf(targets)) {
      if (target && target !== change && 2 * count > own.length && 3 * count >= terms.length) tie(change, target);
    }
  }
}

/** Where equal lines vanished and appeared in several places, nobody can say which went where, so all are tied. */
export function tieEquals(base: Version, side: Version, changes: readonly Change[]): void {
  const removed = new Set(changes.filter(isRemoval).flatMap(({ from, to }) => base.outline.items.slice(from, to)));
  const firsts = new Map<string, Change>();
  const tieToFirst = (change: Change, item: string): void => {
    const first = firsts.get(item);
    if (first) tie(first, change);
  };
  for (const change of changes) {
    for (const item of change.from === change.to ? side.outline.items.slice(change.start, change.end) : []) {
      if (firsts.has(item)) tieToFirst(change, item);
      else if (removed.has(item) && hasWords(item)) firsts.set(item, change);
    }
  }
  for (const change of changes.filter(isRemoval))
    for (const item of base.outline.items.slice(change.from, change.to)) tieToFirst(change, item);
}

/** A line that differs only by its indentation, or by what stands around it, must keep its present neighbours if it is refused. */
export function tieUnchanged(base: Segments, side: Segments, changes: readonly Change[]): void {
  changes.forEach((change, nth) => {
    const { from, to, start, end } = change;
    if (from === to || base.slice(from, to).trimStart() !== side.slice(start, end).trimStart()) return;
    const [before, after] = [changes[nth - 1], changes[nth + 1]];
    if (before?.to === from) change.carries.push(before);
    if (after?.from === to) change.carries.push(after);
  });
}
