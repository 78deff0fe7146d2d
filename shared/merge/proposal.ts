import { align } from './align.js';
import type { TextEdit } from './diff.js';
import type { TextFormat } from './format.js';
import { type Merge, mergeText } from './merge.js';

/** A rewrite as changes that a person can decide on one by one. All indexes are into the present text. */
export interface Proposal extends Pick<Merge, 'conflicts' | 'places'> {
  /** They ascend, and never touch each other. */
  changes: TextEdit[];
}

/** Nobody decides on more changes than this one by one, so beyond it neighbours are joined. */
const MOST_CHANGES = 500;
const SENTENCE_END = /[\n。！？]|[.!?]\s/;

const endOf = ({ index, remove }: TextEdit): number => index + remove;
const sizeOf = ({ remove, insert }: TextEdit): number => Math.max(remove, insert.length);

/** Gives a text with some edits, which ascend. */
export function withEdits(text: string, edits: readonly TextEdit[]): string {
  let [result, done] = ['', 0];
  for (const edit of edits) {
    result += text.slice(done, edit.index) + edit.insert;
    done = endOf(edit);
  }
  return result + text.slice(done);
}

/** Makes one edit of each two neighbours that pass a test, with the text between them. */
function joined(
  text: string,
  edits: readonly TextEdit[],
  together: (a: TextEdit, between: string, b: TextEdit, nth: number) => boolean,
): TextEdit[] {
  const all: TextEdit[] = [];
  for (const [nth, edit] of edits.entries()) {
    const last = all.at(-1);
    const between = last ? text.slice(endOf(last), edit.index) : '';
    if (last && together(last, between, edit, nth))
      Object.assign(last, { remove: endOf(edit) - last.index, insert: last.insert + between + edit.insert });
    else all.push({ ...edit });
  }
  return all;
}

/** Two changes are one if all that parts them is a space, or a short word that two wordings happen to share. */
function isOnePhrase(a: TextEdit, between: string, b: TextEdit): boolean {
  if (SENTENCE_END.test(between)) return false;
  return !between.trim() || (!/\S\s+\S/.test(between) && between.length <= Math.min(sizeOf(a), sizeOf(b)));
}

/** The edits that turn one text into another, each of whole lines. */
function lineEdits(before: string, after: string): TextEdit[] {
  const [old = [], now = []] = [before, after].map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  let [index, line] = [0, 0];
  return align(old, now).map(({ from, to, start, end }) => {
    while (line < from) index += old[line++]?.length ?? 0;
    return { index, remove: old.slice(from, to).join('').length, insert: now.slice(start, end).join('') };
  });
}

/** Conflicting code merges nothing. Its other hunks are still worth proposing, where others have left their lines alone. */
function besideConflicts(base: string, current: string, proposed: string, places: Merge['places']): TextEdit[] {
  const others = lineEdits(base, current);
  let [next, shift] = [0, 0];
  return lineEdits(base, proposed).flatMap((edit) => {
    let other = others[next];
    for (; other && endOf(other) < edit.index; other = others[++next]) shift += other.insert.length - other.remove;
    if (other && other.index <= endOf(edit)) return [];
    const moved = { ...edit, index: edit.index + shift };
    return places.some(({ from, to }) => from <= endOf(moved) && moved.index <= to) ? [] : [moved];
  });
}

/** A merge places its conflicts in the merged text. This gives their places before its edits. */
function placesBefore(current: string, { edits, conflicts, places }: Merge): Merge['places'] {
  return places.map(({ from: merged }, nth) => {
    let from = merged;
    for (const { index, remove, insert } of edits) {
      if (index >= from && !(index === from && insert === '')) break;
      from = Math.max(index + remove, from + remove - insert.length);
    }
    const passage = conflicts[nth]?.current ?? '';
    // The rewrite may also have moved the passage.
    const found = current.startsWith(passage, from) ? from : current.indexOf(passage);
    return found < 0 ? { from, to: from } : { from: found, to: found + passage.length };
  });
}

/**
 * Merges a rewrite of `base` into what the text has become since, and cuts the result into small changes: words and
 * phrases for prose, and runs of lines for code.
 */
export function proposalOf(base: string, current: string, proposed: string, format: TextFormat): Proposal {
  const merge = mergeText(base, current, proposed, format);
  const { conflicts } = merge;
  const small =
    format === 'prose'
      ? joined(current, merge.edits, isOnePhrase)
      : conflicts.length > 0
        ? besideConflicts(base, current, proposed, merge.places)
        : lineEdits(current, withEdits(current, merge.edits));
  const each = Math.ceil(small.length / MOST_CHANGES);
  const changes = joined(current, small, (_a, _between, _b, nth) => nth % each > 0);
  return { changes, conflicts, places: placesBefore(current, merge) };
}
