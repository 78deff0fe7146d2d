import { countsOf } from '../base/arrays.js';
import { closingLineOf } from '../features/article/headings.js';
import { CUT_MARK } from '../features/prompt/quotation.js';
import { codeOutline } from '../merge/code-outline.js';
import type { TextFormat } from '../merge/format.js';
import { TOP } from '../merge/outline.js';
import { proseOutline } from '../merge/prose-outline.js';
import type { Seen } from './readings.js';

// A rewrite of a text's beginning is joined to the rest, which its writer has not seen. These keep that join sound.

/** The fewest characters of unseen lines that count as a repeat. In code, short lines recur by chance. */
const LEAST_REPEAT: Record<TextFormat, number> = { prose: 6, code: 16 };
/** The same for further copies of lines that stand both in what was shown and in the rest. */
const LEAST_FURTHER_COPIES = 80;
const OPENING_LENGTH = 40;
const HAS_WORD = /[\p{L}\p{N}]/u;

/** The new beginning, ending in the white space that the old one did. Models drop and add that freely. */
export function newBeginning({ shown }: Seen, proposed: string): string {
  const words = proposed.trimEnd();
  return words && words + shown.slice(shown.trimEnd().length);
}

/** How often each line or sentence stands in a text. */
function countUnits(text: string): Map<string, number> {
  const pieces = text.split(/\n|(?<=[.!?])\s|(?<=[。！？])/).map((piece) => piece.trim());
  return countsOf(pieces.filter((piece) => HAS_WORD.test(piece)));
}

/** Whether the new beginning holds some of the rest, which would then stand twice. */
function repeatsRest({ shown, rest }: Seen, beginning: string, format: TextFormat): boolean {
  const [before, unseen] = [countUnits(shown), countUnits(rest)];
  let [repeated, copies] = [0, 0];
  for (const [unit, count] of countUnits(beginning)) {
    const added = Math.min(count - (before.get(unit) ?? 0), unseen.get(unit) ?? 0);
    if (added > 0 && before.has(unit)) copies += added * unit.length;
    else if (added > 0) repeated += added * unit.length;
  }
  if (repeated >= LEAST_REPEAT[format] || copies >= LEAST_FURTHER_COPIES) return true;
  // A rest that is very short, or that begins inside a sentence, is known by running on from the last words shown.
  const seam = shown.slice(-OPENING_LENGTH) + rest.slice(0, OPENING_LENGTH).trimEnd();
  const times = (text: string): number => text.split(seam).length;
  return rest.trim() !== '' && times(beginning) > times(shown);
}

/** Where the first line of the rest stands after a beginning, as the merge reads the text. */
function placeOfRest(beginning: string, rest: string, format: TextFormat) {
  const space = rest.length - rest.trimStart().length;
  const text = beginning + rest.slice(0, rest.indexOf('\n', space) + 1 || undefined);
  const outline = format === 'code' ? codeOutline(text) : proseOutline(text);
  const unit = outline.unitAt(beginning.length + space);
  const parents: string[] = [];
  for (let at = outline.parentOf(unit); at !== TOP; at = outline.parentOf(at))
    parents.unshift(outline.titles[at] ?? '');
  return {
    /** The headings, list items or lines of code that enclose it, from the outermost. */
    parents,
    title: outline.kinds[0] === 'heading' ? outline.titles[0] : undefined,
    all: new Set(outline.titles),
  };
}

/** Whether the rest would stand under other headings or inside other lines. A renamed one is the same one. */
function displacesRest({ shown, rest }: Seen, beginning: string, format: TextFormat): boolean {
  if (rest.trim() === '') return false;
  if (format === 'prose' && closingLineOf(shown) !== closingLineOf(beginning)) return true;
  const [before, after] = [placeOfRest(shown, rest, format), placeOfRest(beginning, rest, format)];
  const [outermost = ''] = after.parents;
  const gainsTitle =
    after.parents.length > before.parents.length && outermost === after.title && !before.all.has(outermost);
  const parents = after.parents.slice(gainsTitle ? 1 : 0);
  const isSame = (old: string, now = ''): boolean => old === now || !(after.all.has(old) || before.all.has(now));
  return before.parents.length !== parents.length || !before.parents.every((old, depth) => isSame(old, parents[depth]));
}

/** Why a new beginning cannot be joined to the rest, if it cannot. It continues "That version showed only…, and". */
export function objectionTo(seen: Seen, beginning: string, format: TextFormat): string | undefined {
  if (beginning.includes(CUT_MARK) && !seen.shown.includes(CUT_MARK))
    return `your text holds the mark "${CUT_MARK}", which is no part of it`;
  if (repeatsRest(seen, beginning, format)) return 'your text repeats some of the rest, which would stand twice';
  if (displacesRest(seen, beginning, format))
    return 'your text would put the rest under another heading or inside another block';
  return undefined;
}
