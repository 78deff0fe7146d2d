import { mergeCode } from './code.js';
import { diffText, type TextEdit } from './diff.js';
import { cellsOf } from './prose-outline.js';
import { changedOne } from './sections.js';
import { type Passage, parentIdOf, type Sides, textOf } from './versions.js';

const unwrapped = (text: string): string => text.replace(/[ \t]{0,64}\n[ \t>]*/g, ' ').trimStart();

/** What a unit says, whatever its wrapping, its list's marker or number, and its kind of quotation marks and emphasis. */
const wordingOf = (text: string): string =>
  unwrapped(text)
    .replace(/^([> ]{0,64})(?:[-*+]|\d{1,9}[.)]) +/, '$1- ')
    .replace(/['‘’"“”]/g, "'")
    .replace(/(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '*');

/** The side whose words changed, in the other's style wherever the two edited different words. */
function restyle(base: string, styled: string, worded: string): string {
  // Line breaks that suited the old words do not suit the new.
  if (unwrapped(styled) === unwrapped(base)) return worded;
  const words = diffText(base, worded);
  const edits = [...words, ...diffText(base, styled)].sort((a, b) => a.index - b.index);
  const own = new Set(words);
  const touch = (a: TextEdit | undefined, b: TextEdit | undefined): boolean =>
    !!a && !!b && a.index + a.remove >= b.index;
  let [merged, done] = ['', 0];
  for (const [nth, edit] of edits.entries()) {
    if (!own.has(edit) && ((done > 0 && edit.index <= done) || touch(edit, edits[nth + 1]))) continue;
    merged += base.slice(done, edit.index) + edit.insert;
    done = edit.index + edit.remove;
  }
  merged += base.slice(done);
  return wordingOf(merged) === wordingOf(worded) ? merged : worded;
}

/** One unit that holds what both sides did to it, if their changes do not bear on each other. */
export function mergeWithinUnit(passages: Sides<Passage>): string | undefined {
  const all = [passages.base, passages.current, passages.proposed];
  const natures = all.map(({ version, start, end }) =>
    end === start + 1 ? `${version.outline.kinds[start]} ${parentIdOf(version, start)}` : undefined,
  );
  if (natures.some((nature) => nature === undefined || nature !== natures[0])) return undefined;
  const [base = '', current = '', proposed = ''] = all.map(textOf);
  // A unit that a side changed without changing its text is in doubt: it may be one of its equals.
  if (current === base || proposed === base) return undefined;
  const kind = passages.base.version.outline.kinds[passages.base.start];
  if (kind === 'code') {
    const { text, conflicts } = mergeCode(base, current, proposed);
    return conflicts.length === 0 ? text : undefined;
  }

  if (wordingOf(current) === wordingOf(proposed)) return current;
  if (wordingOf(current) === wordingOf(base)) return restyle(base, current, proposed);
  if (wordingOf(proposed) === wordingOf(base)) return restyle(base, proposed, current);
  if (kind !== 'row') return undefined;
  const [was = [], mine = [], theirs = []] = [base, current, proposed].map(cellsOf);
  // The first cell says which row it is.
  const names = new Set([was, mine, theirs].map((cells) => cells.find((cell) => /[^\s>]/.test(cell))?.trim()));
  return names.size === 1 ? mergeFields(was, mine, theirs)?.join('|') : undefined;
}

function mergeFields(base: string[], current: string[], proposed: string[]): string[] | undefined {
  if (current.length !== base.length || proposed.length !== base.length) return undefined;
  const merged: string[] = [];
  for (const [nth, field] of base.entries()) {
    const [was, mine, theirs] = [field, current[nth], proposed[nth]].map((one) => one?.trim());
    if (new Set([was, mine, theirs]).size === 3) return undefined;
    merged.push((changedOne({ base: was, current: mine, proposed: theirs }) === mine ? current : proposed)[nth] ?? '');
  }
  return merged;
}
