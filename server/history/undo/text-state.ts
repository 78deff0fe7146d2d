import { firstWhere } from '../../../shared/base/arrays.js';
import { offThread, type Work } from '../../../shared/base/slices.js';
import { codeOutline } from '../../../shared/merge/code-outline.js';
import type { TextFormat } from '../../../shared/merge/format.js';
import { type Kind, TOP } from '../../../shared/merge/outline.js';
import { proseOutline } from '../../../shared/merge/prose-outline.js';
import { breaksIn } from '../../../shared/merge/segments.js';
import { partsWithin, type Range } from '../../../shared/yjs/character-ids.js';
import { type Stretch, sliceOf } from './text-timeline.js';

/** A line that is not blank, without the white space around it. */
export interface Line extends Range {
  readonly kind: Kind;
  /** The line that encloses it, or `TOP`. */
  readonly parent: number;
  /** The same for lines with no blank line between them. */
  readonly paragraph: number;
}

/** From the first to the last character of a line that is not white space. */
export const WORDS = /\S(?:[^\n]*\S)?/g;
export const hasLetters = ({ text }: Stretch): boolean => /[\p{L}\p{N}]/u.test(text);

export function linesOf(text: string, format: TextFormat): Line[] {
  const outline = format === 'code' ? codeOutline(text) : proseOutline(text);
  const lines: Line[] = [];
  const lineOf = (unit: number): number => firstWhere(lines, ({ to }) => to > outline.startOf(unit));
  for (const { index: from, 0: words } of text.matchAll(WORDS)) {
    const [unit, last] = [outline.unitAt(from), lines.at(-1)];
    // The further lines of a fenced block or a wrapped sentence count as inside its first.
    const outer = lineOf(unit) < lines.length ? unit : outline.parentOf(unit);
    lines.push({
      from,
      to: from + words.length,
      kind: outline.kinds[unit] ?? 'text',
      parent: outer === TOP ? TOP : lineOf(outer),
      paragraph: last && breaksIn(text.slice(last.to, from)) < 2 ? last.paragraph : lines.length,
    });
  }
  return lines;
}

/** A text at one moment of a replay. It finds characters of any other moment, even if they were moved in between. */
export class TextState {
  readonly text: string;
  readonly stretches: readonly Stretch[];
  /** Empty until `outlined` has run. */
  lines: readonly Line[] = [];
  readonly #placed: (Range & { stretch: Stretch })[] = [];
  readonly #byOrigin = new Map<number, (Range & { index: number })[]>();

  constructor(stretches: readonly Stretch[]) {
    let text = '';
    for (const stretch of stretches) {
      const { client, clock } = stretch.origin;
      const range = { from: clock, to: clock + stretch.text.length, index: text.length };
      if (stretch.id && !this.#byOrigin.get(client)?.push(range)) this.#byOrigin.set(client, [range]);
      text += stretch.text;
      this.#placed.push({ from: range.index, to: text.length, stretch });
    }
    for (const ranges of this.#byOrigin.values()) ranges.sort((a, b) => a.from - b.from);
    this.text = text;
    this.stretches = stretches;
  }

  *outlined(format: TextFormat): Work<this> {
    if (this.lines.length === 0) this.lines = yield* offThread(this.text.length, linesOf, this.text, format);
    return this;
  }

  within(range: Range): Stretch[] {
    return Array.from(partsWithin(this.#placed, range), ([part, { from, stretch }]) =>
      sliceOf(stretch, part.from - from, part.to - from),
    );
  }

  indexOf({ origin }: Stretch, offset = 0): number | undefined {
    const clock = origin.clock + offset;
    const [found] = partsWithin(this.#byOrigin.get(origin.client) ?? [], { from: clock, to: clock + 1 });
    return found && found[1].index + clock - found[1].from;
  }

  lineOf(stretch: Stretch): number | undefined {
    const index = this.indexOf(stretch, stretch.text.search(/\S/));
    return index === undefined ? undefined : firstWhere(this.lines, ({ to }) => to > index);
  }

  /** A line's stretches that are not white space, those that best tell it from others first: its oldest words. */
  keysOf(line: number): Stretch[] {
    const range = this.lines[line];
    return (range ? this.within(range) : [])
      .filter(({ text }) => text.trim())
      .sort((a, b) => Number(hasLetters(b)) - Number(hasLetters(a)) || a.written.time - b.written.time);
  }

  /** The line of another state that a line of this one is. */
  lineIn(other: TextState, line: number): number | undefined {
    if (line === TOP) return TOP;
    for (const key of this.keysOf(line)) {
      const found = other.lineOf(key);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** The white space before a stretch that begins with a word, or before the end. */
  gapBefore(stretch: Stretch | undefined): Range | undefined {
    const to = stretch ? this.indexOf(stretch) : this.text.length;
    if (to === undefined) return undefined;
    let from = to;
    while (/\s/.test(this.text.charAt(from - 1))) from--;
    return { from, to };
  }

  /** The white space after a stretch that ends with a word, or after the start. */
  gapAfter(stretch: Stretch | undefined): Range | undefined {
    const last = stretch ? this.indexOf(stretch, stretch.text.length - 1) : -1;
    if (last === undefined) return undefined;
    let to = last + 1;
    while (/\s/.test(this.text.charAt(to))) to++;
    return { from: last + 1, to };
  }

  slice({ from, to }: Range): string {
    return this.text.slice(from, to);
  }

  /** Whether some white space is at the start or end of a line. */
  breaks(gap: Range | undefined): boolean {
    return !!gap && (gap.from === 0 || gap.to === this.text.length || this.slice(gap).includes('\n'));
  }
}
