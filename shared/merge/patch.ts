import { alignAt, type Block } from './align.js';
import { byNewUnit, byOldUnit } from './change.js';
import { codeOutline } from './code-outline.js';
import { diffText, type TextEdit } from './diff.js';
import { differingBlocks } from './differences.js';
import type { TextFormat } from './format.js';
import { findMoves, piecesOf } from './moves.js';
import { proseOutline } from './prose-outline.js';
import { type Version, versionsFrom, wholeOf } from './versions.js';

/** `length` units that the edits remove at `from` in the old text, and insert at `to` in the new one. */
export interface TextMove {
  from: number;
  to: number;
  length: number;
}

/** What turns one text into another. The moves ascend by `to`, and overlap on neither side. */
export interface TextPatch {
  edits: TextEdit[];
  moves: TextMove[];
}

/**
 * Like `diffText`, but it follows the structure. Characters stay only under the heading or function that they were in,
 * so that no anchor or edit on its way falls on an equal line elsewhere. What changed places is among the moves.
 */
export function patchOf(before: string, after: string, format: TextFormat = 'prose'): TextPatch {
  if (before === after || before === '' || after === '') return { edits: diffText(before, after), moves: [] };
  const outlineOf = format === 'code' ? codeOutline : proseOutline;
  const { base, derived } = versionsFrom(outlineOf(before));
  const side = derived(outlineOf(after));
  const blocks = unalignedBlocks(base, side);
  const runs = movedRuns(base, side, blocks);
  const moved = { left: new Set(byOldUnit(runs).keys()), arrived: new Set(byNewUnit(runs).keys()) };

  const [a, b] = [base.outline, side.outline];
  const edits: TextEdit[] = [];
  const add = (index: number, remove: number, insert: string): void => {
    const last = edits.at(-1);
    if (last && last.index + last.remove === index)
      Object.assign(last, { remove: last.remove + remove, insert: last.insert + insert });
    else if (remove > 0 || insert) edits.push({ index, remove, insert });
  };
  let [old, now] = [0, 0];
  /** Compares the texts up to two positions word by word. */
  const compareUpTo = (oldEnd: number, nowEnd: number): void => {
    for (const { index, remove, insert } of diffText(before.slice(old, oldEnd), after.slice(now, nowEnd)))
      add(old + index, remove, insert);
    [old, now] = [oldEnd, nowEnd];
  };
  const keep = (from: number, start: number): void => {
    compareUpTo(a.startOf(from), b.startOf(start));
    [old, now] = [a.gapOf(from + 1), b.gapOf(start + 1)];
  };
  let [from, start] = [0, 0];
  for (const block of blocks) {
    while (from < block.from) keep(from++, start++);
    for (const piece of piecesOf(base, side, block, moved)) {
      const [removes, inserts] = [piece.from < piece.to, piece.start < piece.end];
      const [oldEnd, nowEnd] = [removes ? a.gapOf(piece.to) : old, inserts ? b.gapOf(piece.end) : now];
      if (removes && inserts) compareUpTo(oldEnd, nowEnd);
      else if (piece.moved || piece.to < block.to || piece.end < block.end) {
        add(old, oldEnd - old, after.slice(now, nowEnd));
        [old, now] = [oldEnd, nowEnd];
      }
    }
    [from, start] = [block.to, block.end];
  }
  while (from < a.items.length) keep(from++, start++);
  compareUpTo(before.length, after.length);

  return { edits, moves: runs.flatMap((run) => stretchesOf(base, side, run)) };
}

/** The blocks that differ. A line that only came under another heading, and did not change places, is in none. */
function unalignedBlocks(base: Version, side: Version): Block[] {
  const blocks = differingBlocks(wholeOf(base), wholeOf(side));
  const vanished = new Set(blocks.flatMap(({ from, to }) => base.keys.slice(from, to)));
  const appeared = new Set(blocks.flatMap(({ start, end }) => side.keys.slice(start, end)));
  const names = ({ keys, outline }: Version, start: number, end: number, elsewhere: Set<string>): string[] =>
    keys.slice(start, end).map((key, nth) => (elsewhere.has(key) ? `\0${key}` : (outline.items[start + nth] ?? '')));
  return blocks.flatMap(({ from, to, start, end }) =>
    alignAt(from, names(base, from, to, appeared), start, names(side, start, end, vanished)),
  );
}

/** Runs of units that went elsewhere together, with what was edited between them, in the order of `side`. */
function movedRuns(base: Version, side: Version, blocks: readonly Block[]): Block[] {
  if (blocks.length < 2) return [];
  const [sources, targets] = [byOldUnit(blocks), byNewUnit(blocks)];
  const origins = new Map<number, number>();
  for (const [old, now] of findMoves(base, side, [...sources.keys()], [...targets.keys()])) {
    if (!origins.has(now) && sources.get(old) !== targets.get(now)) origins.set(now, old);
  }
  const taken = new Set(origins.values());
  const runs: Block[] = [];
  for (const [now, old] of [...origins].sort(([a], [b]) => a - b)) {
    const last = runs.at(-1);
    const together =
      last && targets.get(last.start) === targets.get(now) && sources.get(last.from) === sources.get(old);
    let reaches = together && old >= last.to;
    for (let between = last?.to ?? old; reaches && between < old; between++) reaches = !taken.has(between);
    if (last && reaches) Object.assign(last, { to: old + 1, end: now + 1 });
    else runs.push({ from: old, to: old + 1, start: now, end: now + 1 });
  }
  return runs;
}

/** The stretches that a run has in common at its two places. */
function stretchesOf({ outline: a }: Version, { outline: b }: Version, { from, to, start, end }: Block): TextMove[] {
  const before = a.slice(from, to);
  const moves: TextMove[] = [];
  let [done, shift] = [0, b.startOf(start)];
  const edits = diffText(before, b.slice(start, end));
  for (const { index, remove, insert } of [...edits, { index: before.length, remove: 0, insert: '' }]) {
    if (index > done) moves.push({ from: a.startOf(from) + done, to: shift + done, length: index - done });
    done = index + remove;
    shift += insert.length - remove;
  }
  return moves;
}
