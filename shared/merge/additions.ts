import { indexesIn } from '../base/arrays.js';
import { similarityIndex } from './moves.js';
import { breaksIn, isFinished, standsAlone } from './segments.js';
import { keysOf, type Passage, textOf, type Version } from './versions.js';

export const isEntry = ({ outline }: Version, unit: number): boolean =>
  outline.kinds[unit] === 'item' || outline.kinds[unit] === 'row';

/** Whether a unit that both sides wrote is one and the same. Two new functions each need their closing brace. */
export function countsOnce({ outline }: Version, unit: number): boolean {
  return outline.kinds[unit] !== 'text' || standsAlone(outline.items[unit] ?? '');
}

/** A list item or row with all that it encloses, if that lies within a passage. */
function entryAt({ version, end }: Passage, unit: number): string | undefined {
  const stop = version.outline.endOf(unit);
  return isEntry(version, unit) && stop <= end
    ? `${version.keys[unit]}\n${version.outline.slice(unit + 1, stop)}`
    : undefined;
}

export function entriesIn(passage: Passage): string[] {
  return indexesIn(passage.start, passage.end).flatMap((unit) => entryAt(passage, unit) ?? []);
}

/** What is left of a passage without the list items and rows that are `present`. */
export function without(passage: Passage, present: ReadonlySet<string>): Passage[] {
  const rest: Passage[] = [];
  let { start } = passage;
  for (let unit = start; unit < passage.end; unit++) {
    if (unit < start || !present.has(entryAt(passage, unit) ?? '')) continue;
    rest.push({ ...passage, start, end: unit });
    start = passage.version.outline.endOf(unit);
  }
  return [...rest, { ...passage, start }].filter(({ start, end }) => start < end);
}

/** Two sentences of this many words, with this share in common and the same figures, are wordings of one thought. */
const RIVAL_WORDS = 8;
const RIVAL_SHARE = 0.8;

const isLongSentence = (text = ''): boolean => isFinished(text) && text.split(/\s+/).length >= RIVAL_WORDS;

/** A quotation with a heading of its own. Of two that were written for one place, people seldom keep both as they are. */
const CALLOUT = /^> ?#{1,6} /m;

/** Whether two additions may say the same in different words, so that keeping both would say it twice. */
export function areRivals(current: Passage, proposed: Passage): boolean {
  if (CALLOUT.test(textOf(current)) && CALLOUT.test(textOf(proposed))) return true;
  const [mine, theirs] = [new Set(keysOf(current)), new Set(keysOf(proposed))];
  const sentencesIn = ({ version: { outline, keys }, start, end }: Passage, others: Set<string>): number[] =>
    indexesIn(start, end).filter(
      (unit) => outline.kinds[unit] === 'text' && !others.has(keys[unit] ?? '') && isLongSentence(outline.items[unit]),
    );
  const similarTo = similarityIndex(current.version, sentencesIn(current, theirs), RIVAL_SHARE);
  const figures = (sentence = ''): string => sentence.replace(/\D+/g, ' ').trim();
  return sentencesIn(proposed, mine).some((unit) => {
    const sentence = proposed.version.outline.items[unit] ?? '';
    const other = similarTo(sentence);
    return other !== undefined && figures(sentence) === figures(current.version.outline.items[other]);
  });
}

/** What two sides added at one place: each in one piece, and what both added once. */
export function joinAdditions(current: Passage, proposed: Passage): Passage[] {
  const [mine, theirs] = [keysOf(current), keysOf(proposed)];
  const most = Math.min(mine.length, theirs.length);
  let head = 0;
  while (head < most && mine[head] === theirs[head]) head++;
  while (head > 0 && !sharesUpTo(current, proposed, head)) head--;
  let tail = 0;
  const endsAlike = (nth: number): boolean =>
    mine.at(-nth) === theirs.at(-nth) && countsOnce(current.version, current.end - nth);
  while (head + tail < most && endsAlike(tail + 1)) tail++;
  while (tail > 0 && ![current, proposed].every((one) => beginsBlock(one, one.end - tail, head))) tail--;

  const middle = (passage: Passage): Passage => ({ ...passage, start: passage.start + head, end: passage.end - tail });
  const present = new Set(entriesIn(middle(current)));
  const runs = [middle(current), middle(proposed)].map(runsOf);
  const ranks = [...new Set(runs.flatMap((byRank) => [...byRank.keys()]))].sort((a, b) => b - a);
  const joined = ranks.flatMap((rank) => {
    const [a, b] = runs.map((byRank) => byRank.get(rank));
    const [first, second] = [a ? [a] : [], b ? without(b, present) : []];
    return a && b && goesFirst(b, a) ? [...second, ...first] : [...first, ...second];
  });
  return [{ ...current, end: current.start + head }, ...joined, { ...current, start: current.end - tail }].filter(
    ({ start, end }) => start < end,
  );
}

/** Whether the first `count` units, which are equal, can stand once for both. */
function sharesUpTo(current: Passage, proposed: Passage, count: number): boolean {
  const endsParagraph = ({ version, start, end }: Passage): boolean =>
    start + count === end || breaksIn(version.outline.gap(start + count)) > 1;
  return countsOnce(current.version, current.start + count - 1) || [current, proposed].every(endsParagraph);
}

/** Whether an ending from `unit` on can be cut from an addition without tearing a paragraph or item that it began. */
function beginsBlock({ version, start }: Passage, unit: number, head: number): boolean {
  const { outline } = version;
  if (unit === start + head) return true;
  if (outline.parentOf(unit) >= start + head) return false;
  return isEntry(version, unit) || breaksIn(outline.gap(unit)) > 1 || breaksIn(outline.gap(start)) === 0;
}

/**
 * Cuts an addition where it leaves a list or item that was there. The runs are ranked by their depth, since what
 * belongs in an item must come before what the other side put after that item.
 */
function runsOf(passage: Passage): Map<number, Passage> {
  const { version, start, end } = passage;
  const runs = new Map<number, Passage>();
  let rank = Infinity;
  for (let unit = start; unit < end; unit++) {
    if (version.outline.parentOf(unit) >= start) continue;
    // What carries on a line comes before a list that follows it, and that before a new paragraph.
    const inLine = unit > 0 && breaksIn(version.outline.gap(unit)) === 0;
    const next = 3 * version.outline.depthOf(unit) + (inLine ? 2 : isEntry(version, unit) ? 1 : 0);
    const last = runs.get(rank);
    if (next >= rank || (last && next > rank - 3 && rank % 3 === 2)) continue;
    if (last) runs.set(rank, { ...last, end: unit });
    rank = next;
    runs.set(rank, { ...passage, start: unit });
  }
  return runs;
}

/** What continues a paragraph goes before what starts one, and a sentence still being typed stays last on its line. */
function goesFirst(proposed: Passage, current: Passage): boolean {
  const distance = ({ version: { outline }, start, end }: Passage): number => {
    if (start === 0) return outline.titles[0] !== outline.items[0] ? -3 : -breaksIn(outline.gap(end));
    const own = breaksIn(outline.gap(start));
    // What begins the next paragraph goes last.
    return own === 2 && end < outline.items.length && breaksIn(outline.gap(end)) === 0 ? 3 : own;
  };
  const typing = distance(current) === 0 && current.start > 0 && !isFinished(textOf(current));
  return typing || distance(proposed) < distance(current);
}
