import * as Y from 'yjs';
import { firstWhere } from '../base/arrays.js';
import { mapping, type Work } from '../base/slices.js';
import type { TextMove, TextPatch } from '../merge/patch.js';
import { partsWithin, type Range, readRuns, TextRuns } from '../yjs/character-ids.js';
import { isHighSurrogate } from '../yjs/characters.js';
import { Cursor, type Writer } from '../yjs/cursor.js';
import { textRoot } from '../yjs/roots.js';
import { type Forward, recordMoves } from './moves.js';
import type { Source } from './source.js';

/** A range of the new text that is written under a member's name. */
type Authored = Range & { readonly author: string };

/** An edit, by its ranges in the old text and in the new one. */
interface Change {
  readonly removed: Range;
  readonly inserted: Range;
  readonly insert: string;
}

export const sourceOf = ({ from, length }: TextMove): Range => ({ from, to: from + length });
const targetOf = ({ to, length }: TextMove): Range => ({ from: to, to: to + length });
const overlaps = (ranges: readonly Range[], range: Range): boolean => !partsWithin(ranges, range).next().done;

/**
 * Applies a patch to a text, and records what it moves, so that anchors follow. New text is written under `authors`,
 * which ascend. By default, moved text keeps its authors. Whatever they do not cover is the writer's own.
 */
export function* writePatch(
  writer: Writer & { readonly source: Source },
  name: string,
  { edits, moves }: TextPatch,
  authors?: readonly Authored[],
): Work {
  const { source } = writer;
  const { doc } = source;
  const text = textRoot(doc, name);
  const before = new TextRuns(yield* readRuns(text));
  let shift = 0;
  const changes = yield* mapping(edits, ({ index, remove, insert }): Change => {
    const from = index + shift;
    shift += insert.length - remove;
    return { removed: { from: index, to: index + remove }, inserted: { from, to: from + insert.length }, insert };
  });
  const authorsOf = (move: TextMove): Authored[] => {
    const by = move.to - move.from;
    const runs = before.runsIn(sourceOf(move));
    return runs.map(({ from, to, client }) => ({ from: from + by, to: to + by, author: source.authorOf(client) }));
  };
  const spans = authors ?? moves.flatMap(authorsOf);

  const cursor = new Cursor(writer, text);
  const insertAs = (author: string | undefined, content: string, side: 'before' | 'after'): void => {
    if (!content) return;
    const own = doc.clientID;
    if (author !== undefined) doc.clientID = source.clientOf?.(author) ?? own;
    cursor.insert(new Y.ContentString(content), side);
    doc.clientID = own;
  };
  function* write({ inserted, insert }: Change, side: 'before' | 'after'): Work {
    let done = 0;
    for (const [{ from, to }, { author }] of partsWithin(spans, inserted)) {
      insertAs(undefined, insert.slice(done, from - inserted.from), side);
      done = to - inserted.from;
      insertAs(author, insert.slice(from - inserted.from, done), side);
      yield;
    }
    insertAs(undefined, insert.slice(done), side);
  }
  const [sources, targets] = [moves.map(sourceOf).sort((a, b) => a.from - b.from), moves.map(targetOf)];
  let done = 0;
  for (const change of changes) {
    const { from, to } = change.removed;
    yield* cursor.keep(from - done);
    // New words go inside the old ones, so a comment anchored to either end of the old ones covers the new.
    // What moves stays outside them: it has comments of its own.
    const moving = overlaps(sources, change.removed) || overlaps(targets, change.inserted);
    const leads = moving && (from === 0 || before.text[from - 1] === '\n');
    const first = isHighSurrogate(before.text.charCodeAt(from)) ? 2 : 1;
    const head = leads ? 0 : Math.min(to - from, moving ? Infinity : first);
    yield* cursor.remove(head);
    yield* write(change, leads ? 'before' : 'after');
    yield* cursor.remove(to - from - head);
    done = to;
  }
  if (moves.length > 0) recordMoves(text, forwardsOf(moves, changes, before, new TextRuns(yield* readRuns(text))));
}

/** Groups the moves into passages. The words that changed between two moves, or on the line beside one, go along. */
function forwardsOf(moves: TextMove[], changes: Change[], before: TextRuns, after: TextRuns): Forward[][] {
  const olds = marginsAround(moves.map(sourceOf), changes, 'removed');
  const news = marginsAround(moves.map(targetOf), changes, 'inserted');
  const changed = (old: Range, now: Range): Forward[] => {
    const [first, last] = [after.idAt(now.from), after.idAt(now.to - 1)];
    if (!first || !last || !after.text.slice(now.from, now.to).trim()) return [];
    return before
      .runsIn(old)
      .map(({ from, to, client, clock }) => ({ from: { client, clock }, length: to - from, first, last }));
  };
  const unchanged = (move: TextMove): Forward[] =>
    before.runsIn(sourceOf(move)).flatMap((old) => {
      const start = old.from + move.to - move.from;
      return after.runsIn({ from: start, to: start + old.to - old.from }).map(({ from, to, client, clock }) => ({
        from: { client: old.client, clock: old.clock + from - start },
        length: to - from,
        first: { client, clock },
      }));
    });

  const passages: Forward[][][] = [];
  for (const [nth, move] of moves.entries()) {
    const [old, now] = [olds[nth], news[nth]];
    if (!old || !now) continue;
    const follows = old.previous === nth - 1 && now.previous === nth - 1;
    const goesOn = olds[nth + 1]?.previous === nth && news[nth + 1]?.previous === nth;
    if (!follows) passages.push([changed(lastLine(before.text, old.before), lastLine(after.text, now.before))]);
    const oldRest = goesOn ? old.after : firstLine(before.text, old.after);
    const newRest = goesOn ? now.after : firstLine(after.text, now.after);
    passages.at(-1)?.push(unchanged(move), changed(oldRest, newRest));
  }
  return passages.map((parts) => parts.flat());
}

/** What the same edit takes on each side of a move, up to the next move, and which move comes before it there. */
interface Margins {
  readonly before: Range & { readonly shared: boolean };
  readonly after: Range;
  readonly previous: number | undefined;
}

function marginsAround(ranges: readonly Range[], changes: readonly Change[], side: 'removed' | 'inserted'): Margins[] {
  const editAt = (index: number): Range | undefined =>
    changes[firstWhere(changes, (change) => change[side].to > index)]?.[side];
  const sorted = ranges.map((range, nth) => ({ ...range, nth })).sort((a, b) => a.from - b.from);
  const margins: Margins[] = new Array(ranges.length);
  for (const [place, { from, to, nth }] of sorted.entries()) {
    const [start, end] = [Math.min(from, editAt(from)?.from ?? from), Math.max(to, editAt(to - 1)?.to ?? to)];
    const [left, right] = [sorted[place - 1], sorted[place + 1]];
    const shared = left !== undefined && left.to > start;
    margins[nth] = {
      before: { from: shared ? left.to : start, to: from, shared },
      after: { from: to, to: Math.min(end, right?.from ?? end) },
      previous: shared ? left.nth : undefined,
    };
  }
  return margins;
}

function firstLine(text: string, { from, to }: Range): Range {
  const end = text[from - 1] === '\n' ? 0 : text.slice(from, to).indexOf('\n');
  return { from, to: end < 0 ? to : from + end };
}

/** Words between two moves on one line belong to the first. */
function lastLine(text: string, { from, to, shared }: Margins['before']): Range {
  const start = text.slice(from, to).lastIndexOf('\n') + 1;
  return { from: start === 0 && shared && text[from - 1] !== '\n' ? to : from + start, to };
}
