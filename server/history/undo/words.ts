import { firstWhere } from '../../../shared/base/arrays.js';
import { mapping, type Work } from '../../../shared/base/slices.js';
import { startsLine } from '../../../shared/merge/segments.js';
import type { Range } from '../../../shared/yjs/character-ids.js';
import { TextState, WORDS } from './text-state.js';
import { BEFORE, type Stretch, sliceOf } from './text-timeline.js';

// An undo that works by characters knows nothing of lines. These put words back on their lines, and mend the white space.

/** The text before the undone changes, and now. */
export interface Ends {
  readonly before: TextState;
  readonly present: TextState;
}

/** Words of one line and one history, and the white space before them. The last phrase of a text has no words. */
interface Phrase {
  readonly gap: readonly Stretch[];
  readonly words: Stretch | undefined;
}

const textOf = (stretches: readonly Stretch[]): string => stretches.map(({ text }) => text).join('');
const stateOf = (phrases: readonly Phrase[]): TextState =>
  new TextState(phrases.flatMap(({ gap, words }) => (words ? [...gap, words] : gap)));

/** New white space, under the author of the words beside it. */
export function spaceBeside(words: Stretch | undefined, text: string): Stretch[] {
  const origin = words?.origin;
  if (!text || !origin) return [];
  return [{ text, id: undefined, origin, written: BEFORE, lastMove: undefined, deleted: undefined }];
}

function* phrasesOf({ stretches }: TextState): Work<Phrase[]> {
  const phrases: Phrase[] = [];
  let gap: Stretch[] = [];
  yield* mapping(stretches, (stretch) => {
    let done = 0;
    for (const { index, 0: words } of stretch.text.matchAll(WORDS)) {
      if (index > done) gap.push(sliceOf(stretch, done, index));
      done = index + words.length;
      phrases.push({ gap, words: sliceOf(stretch, index, done) });
      gap = [];
    }
    if (done < stretch.text.length) gap.push(sliceOf(stretch, done, stretch.text.length));
  });
  return [...phrases, { gap, words: undefined }];
}

/** The white space between two phrases in a state where they are neighbours. */
function between(state: TextState, left: Stretch | undefined, right: Stretch | undefined): string | undefined {
  const gap = state.gapBefore(right);
  return gap && gap.from === state.gapAfter(left)?.from ? state.slice(gap) : undefined;
}

function areLines({ before, present }: Ends, left: Stretch | undefined, right: Stretch | undefined): boolean {
  const states = [present, before];
  return states.some((one) => one.breaks(one.gapAfter(left))) && states.some((one) => one.breaks(one.gapBefore(right)));
}

/** Whether a heading or a list item has lost its line break, or has run into the next line. */
export function* isGlued(ends: Ends, target: TextState): Work<boolean> {
  const phrases = yield* phrasesOf(target);
  let line = '';
  const glued = yield* mapping([...phrases.entries()], ([nth, { gap, words }]) => {
    const [left, space] = [phrases[nth - 1]?.words, textOf(gap)];
    const isMarked = startsLine(line) || startsLine(words?.text ?? '');
    const runsOn = !!left && !!words && !space.includes('\n');
    line = ((runsOn ? line + space : '') + (words?.text ?? '')).slice(0, 16);
    return runsOn && isMarked && areLines(ends, left, words) && between(ends.before, left, words) === undefined;
  });
  return glued.includes(true);
}

/** Takes words that others added to the start or end of a line, or that come back there, to where that line is. */
export function* rejoinLines(ends: Ends, target: TextState): Work<TextState> {
  const phrases = yield* phrasesOf(target);
  const lines: Phrase[][] = [];
  const lineAt = yield* mapping([...phrases.entries()], ([nth, phrase]) => {
    const { gap, words } = phrase;
    const left = phrases[nth - 1]?.words;
    if (nth === 0 || !words || textOf(gap).includes('\n') || areLines(ends, left, words)) lines.push([]);
    lines.at(-1)?.push(phrase);
    return lines.length - 1;
  });
  let changed = false;
  for (const state of [ends.present, ends.before]) {
    const other = state === ends.present ? ends.before : ends.present;
    /** The state's lines, each as those of its phrases that the target has. */
    const rows = new Map<number, { nth: number; index: number; isOwn: boolean; phrase: Phrase }[]>();
    const breaks = Array.from(state.text.matchAll(/\n/g), ({ index }) => index);
    yield* mapping([...phrases.entries()], ([nth, phrase]) => {
      const index = phrase.words && state.indexOf(phrase.words);
      if (!phrase.words || index === undefined) return;
      const entry = { nth, index, phrase, isOwn: other.indexOf(phrase.words) === undefined };
      const row = firstWhere(breaks, (at) => at > index);
      if (!rows.get(row)?.push(entry)) rows.set(row, [entry]);
    });
    yield* mapping([...rows.values()], (row) => {
      row.sort((a, b) => a.index - b.index);
      const [first, last] = [row.findIndex(({ isOwn }) => !isOwn), row.findLastIndex(({ isOwn }) => !isOwn)];
      for (const [edge, own, side] of [
        [row[first], row.slice(0, first).reverse(), 'unshift'],
        [row[last], row.slice(last + 1), 'push'],
      ] as const) {
        const home = edge && lines[lineAt[edge.nth] ?? -1];
        let inner = edge?.phrase.words;
        for (const { nth, phrase } of home ? own : []) {
          const from = lines[lineAt[nth] ?? -1];
          const gap = side === 'push' ? between(state, inner, phrase.words) : between(state, phrase.words, inner);
          if (gap === undefined || !from) break;
          inner = phrase.words;
          if (from === home) continue;
          from.splice(from.indexOf(phrase), 1);
          home?.[side](side === 'push' ? { gap: spaceBeside(inner, gap), words: inner } : phrase);
          changed = true;
        }
      }
    });
  }
  return changed ? stateOf(lines.flat()) : target;
}

/** Whether the member changed the white space between two neighbours for its own sake, which the undo has dealt with. */
function wasRespaced(present: TextState, left: Stretch | undefined, { gap, words }: Phrase): boolean {
  const since = Math.max(...[left, words].map((one) => one?.lastMove?.time ?? one?.written.time ?? 0));
  const now = present.gapBefore(words);
  const written = now ? present.within(now).map((stretch) => stretch.written) : [];
  const steps = [...written, ...gap.map(({ deleted }) => deleted)];
  return steps.some((step) => step?.undone && step.onlySpace && step.time > since);
}

function wantedGap(ends: Ends, left: Stretch | undefined, phrase: Phrase): string | undefined {
  const { before, present } = ends;
  const right = phrase.words;
  const [then, now] = [between(before, left, right), between(present, left, right)];
  if (now !== undefined && wasRespaced(present, left, phrase)) return undefined;
  if (then !== undefined && now !== undefined && then !== now) return undefined;
  if (then !== undefined || now !== undefined) return then ?? now;
  if (!areLines(ends, left, right)) return undefined;

  const gapsOf = (find: (state: TextState) => Range | undefined): string[] =>
    [present, before].flatMap((state) => {
      const gap = find(state);
      return gap && gap.from > 0 && gap.to < state.text.length && state.breaks(gap) ? state.slice(gap) : [];
    });
  const [leading, trailing] = [gapsOf((one) => one.gapBefore(right)), gapsOf((one) => one.gapAfter(left))];
  const indent = leading[0]?.slice(leading[0].lastIndexOf('\n') + 1) ?? '';
  if (!left) return indent;
  if (!right) return present.text.slice(present.text.trimEnd().length);
  const space = textOf(phrase.gap);
  if (/^#{1,6}(?:\s|$)/.test(right.text)) return leading[0] ?? '\n\n';
  if (leading.includes(space) || (leading.length === 0 && trailing.includes(space))) return space;
  return leading[0] ?? trailing[0]?.replace(/[ \t]+$/, '') ?? '\n';
}

/** Gives neighbours the white space that they had when they last stood together, and a line what it had before it. */
export function* respace(ends: Ends, target: TextState): Work<TextState> {
  const phrases = yield* phrasesOf(target);
  return stateOf(
    yield* mapping([...phrases.entries()], ([nth, phrase]) => {
      const left = phrases[nth - 1]?.words;
      const wanted = wantedGap(ends, left, phrase);
      if (wanted === undefined || wanted === textOf(phrase.gap)) return phrase;
      return { ...phrase, gap: spaceBeside(phrase.words ?? left, wanted) };
    }),
  );
}
