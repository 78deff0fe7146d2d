import { align, type Block, eachKept } from './align.js';
import { type Segments, standsAlone, wordsOf } from './segments.js';

/** What one writer did to some sentences. With no sentence on either side, it changed the white space there. */
export interface Change extends Block {
  /** The changes that hold sentences which left this place. */
  movedTo: Change[];
  /** The changes that make no sense if this one is refused. */
  carries: Change[];
}

/** How much of the shorter of two sentences in the same place must recur for one to be a version of the other. */
const EDITED_SHARE = 0.4;
/** The same for sentences in different places, as a share of the longer. */
const MOVED_SHARE = 0.6;
/** A word in more sentences than this says nothing about where one of them went. */
const RARE_WORD_SENTENCES = 4;

/** The changes from `base` to `side`, ascending, each as narrow as the evidence allows. */
export function changesOf(base: Segments, side: Segments): Change[] {
  const changes: Change[] = [];
  const unmatched: Change[] = [];
  let old = 0;
  let now = 0;
  const respacedUpTo = (limit: number) => {
    for (old++, now++; old < limit; old++, now++) {
      if (base.gap(old) !== side.gap(now)) changes.push(changeOf({ from: old, to: old, start: now, end: now }));
    }
  };
  for (const block of align(base.items, side.items)) {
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
  respacedUpTo(base.items.length);
  findMoves(base, side, unmatched);
  const joined = joinRemovals(base, changes);
  for (const change of joined) {
    for (const target of change.movedTo) {
      change.carries.push(target);
      target.carries.push(change);
    }
  }
  tieInsertions(side, joined);
  return joined;
}

export function isRemoval(change: Block): boolean {
  return change.from < change.to && change.start === change.end;
}

function changeOf({ from, to, start, end }: Block): Change {
  return { from, to, start, end, movedTo: [], carries: [] };
}

function termsOf(sentence: string): string[] {
  return wordsOf(sentence.toLowerCase()).items.filter((word) => /^[\p{L}\p{N}]/u.test(word));
}

function lengthOf(terms: Iterable<string>): number {
  let length = 0;
  for (const term of terms) length += term.length;
  return length;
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
  if (start === end) {
    return Array.from({ length: to - from }, (_, i) => ({ from: from + i, to: from + i + 1, start, end }));
  }
  if (from === to || breaks < 0) return [block];
  const cuts = (sentences: Segments, first: number, limit: number) => {
    const found: number[] = [];
    for (let i = first + 1; i < limit; i++) if (breaksIn(sentences.gap(i)) >= breaks) found.push(i);
    return [...found, limit];
  };
  const old = cuts(base, from, to);
  const now = cuts(side, start, end);
  if (old.length !== now.length) return splitByPosition(base, side, block, breaks - 1);
  return old.flatMap((cut, i) => {
    const part = { from: old[i - 1] ?? from, to: cut, start: now[i - 1] ?? start, end: now[i] ?? end };
    return splitByPosition(base, side, part, breaks - 1);
  });
}

/** 0 within a line, 1 between lines, 2 between paragraphs. */
export function breaksIn(gap: string): number {
  const first = gap.indexOf('\n');
  return first < 0 ? 0 : first === gap.lastIndexOf('\n') ? 1 : 2;
}

/** Finds the sentences that vanished in one place and appeared, perhaps edited, in another. */
function findMoves(base: Segments, side: Segments, changes: readonly Change[]): void {
  const exact = new Map<string, Change>();
  const byTerm = new Map<string, { change: Change; length: number }[]>();
  const termsByArrival = new Map<object, Set<string>>();
  for (const change of changes) {
    for (const sentence of side.items.slice(change.start, change.end)) {
      const terms = new Set(termsOf(sentence));
      if (terms.size === 0) continue;
      const arrival = { change, length: lengthOf(terms) };
      exact.set(sentence, change);
      termsByArrival.set(arrival, terms);
      for (const term of terms) {
        const holders = byTerm.get(term);
        if (!holders) byTerm.set(term, [arrival]);
        else if (holders.length <= RARE_WORD_SENTENCES) holders.push(arrival);
      }
    }
  }
  if (exact.size === 0) return;
  const similarTo = (sentence: string): Change | undefined => {
    const terms = [...new Set(termsOf(sentence))];
    const length = lengthOf(terms);
    const votes = new Map<{ change: Change; length: number }, number>();
    for (const term of terms) {
      const holders = byTerm.get(term) ?? [];
      if (holders.length > RARE_WORD_SENTENCES) continue;
      for (const holder of holders) votes.set(holder, (votes.get(holder) ?? 0) + term.length);
    }
    const best = [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
    if (!best) return undefined;
    const shared = lengthOf(terms.filter((term) => termsByArrival.get(best)?.has(term)));
    return shared >= MOVED_SHARE * Math.max(length, best.length) ? best.change : undefined;
  };
  for (const change of changes) {
    for (const sentence of base.items.slice(change.from, change.to)) {
      const target = exact.get(sentence) ?? similarTo(sentence);
      if (target && target !== change && target !== change.movedTo.at(-1)) change.movedTo.push(target);
    }
  }
}

/** Makes one change of a passage that moved together, and of adjacent lines of code that were removed. */
function joinRemovals(base: Segments, changes: readonly Change[]): Change[] {
  const joined: Change[] = [];
  for (const change of changes) {
    const last = joined.at(-1);
    const together =
      last?.to === change.from &&
      isRemoval(last) &&
      isRemoval(change) &&
      last.movedTo[0] === change.movedTo[0] &&
      (change.movedTo.length > 0 ||
        (breaksIn(base.gap(change.from)) < 2 && !base.items.slice(change.from - 1, change.to).some(standsAlone)));
    if (together) last.to = change.to;
    else joined.push(change);
  }
  return joined;
}

/** New sentences on the same line as a rewritten one may be the rest of that rewrite. */
function tieInsertions(side: Segments, changes: readonly Change[]): void {
  changes.forEach((change, i) => {
    if (change.from < change.to || change.start === change.end) return;
    const before = changes[i - 1];
    const after = changes[i + 1];
    if (before?.to === change.from && breaksIn(side.gap(change.start)) === 0) before.carries.push(change);
    if (after?.from === change.to && breaksIn(side.gap(change.end)) === 0) after.carries.push(change);
  });
}
