import { offThread, type Work } from '../base/slices.js';
import { diffText } from '../merge/diff.js';
import { type Formats, NO_FORMATS, sameFormat } from '../yjs/type-content.js';
import type { Type } from '../yjs/types.js';
import { isText, kindNamed, kindOf, MARKS, spansOf } from './nodes.js';
import { type Marks, NODE, type Piece, refusal } from './parse.js';
import type { Vocabulary } from './vocabulary.js';

/** One UTF-16 unit of a fragment's text, or a node inside a line. */
export interface Unit {
  readonly character: string;
  readonly formats: Formats;
  /** The node whose content it is. */
  readonly leaf: Type;
  /** Its Y.XmlText and its index there, or the node that it is. */
  readonly holder: Type;
  readonly index: number;
}

/** A unit as the Markdown has it. */
export interface Written {
  readonly character: string;
  readonly marks: Marks;
  /** A node that is to be made, or one that the fragment has. */
  readonly node?: Piece['node'] | Type | undefined;
}

/** A unit as it is to be. With `was`, it is that one, kept or moved. */
export interface Wanted extends Pick<Written, 'character' | 'node'> {
  readonly formats: Formats;
  readonly was?: Unit | undefined;
}

/** The content of a node that holds text, or a part of it. */
export function unitsOf(leaf: Type, from = 0, to = Infinity): Unit[] {
  const units: Unit[] = [];
  let start = 0;
  for (const { text, formats, holder, index } of spansOf(leaf)) {
    const all = text || NODE;
    for (let nth = Math.max(0, from - start); nth < Math.min(all.length, to - start); nth++)
      units.push({ character: all.charAt(nth), formats, leaf, holder, index: index + nth });
    start += all.length;
  }
  return units;
}

export const textOf = (units: readonly { readonly character: string }[]): string =>
  units.map(({ character }) => character).join('');

/** `nodes` gives the fragment's nodes for which the Markdown has a stand-in, in their order. */
export function writtenOf(pieces: readonly Piece[], nodes: Iterator<Type, undefined> = [].values()): Written[] {
  return pieces.flatMap(({ text, marks, node: fresh }) =>
    text.split('').map((character): Written => {
      if (character !== NODE) return { character, marks };
      const node = fresh ?? nodes.next().value;
      if (!node) throw refusal('it cannot hold the character U+FDD0. Leave that out.');
      return { character, marks: {}, node };
    }),
  );
}

/** Changes formats as the Markdown has changed its marks. Marks that Markdown does not show stay. */
export function reformatted(formats: Formats, before: Marks, after: Marks, vocabulary: Vocabulary): Formats {
  const changed = MARKS.filter((mark) => !sameFormat(before[mark], after[mark]));
  if (changed.length === 0) return formats;
  const next = new Map(formats);
  for (const mark of changed) {
    const key = [...formats.keys()].find((one) => kindNamed(one) === mark);
    const { title: _, ...others } = Object(key === undefined ? undefined : formats.get(key));
    if (after[mark]) next.set(key ?? vocabulary.nameFor(mark), { ...others, ...after[mark] });
    else if (key !== undefined) next.delete(key);
  }
  const code = [...next.keys()].find((key) => kindNamed(key) === 'code');
  if (code === undefined || !vocabulary.codeStandsAlone) return next;
  // Of code and a link, the link says more.
  if (![...next.keys()].some((key) => kindNamed(key) === 'link')) return new Map([[code, {}]]);
  next.delete(code);
  return next;
}

const NO_MARKS: Marks = {};
const UNITS_PER_STEP = 1024;

/** The formats that Markdown has no syntax for, and those that are among some marks. */
export const shownAs = (formats = NO_FORMATS, marks = NO_MARKS): Formats =>
  new Map([...formats].filter(([key]) => !MARKS.some((mark) => kindNamed(key) === mark && !marks[mark])));

export interface Change {
  readonly units: readonly (Unit | undefined)[];
  /**
   * What the Markdown says of each of `units`, among which an undefined one stands between two blocks. Without it, the
   * new Markdown only adds marks to those that are there.
   */
  readonly before?: readonly Written[];
  readonly after: readonly Written[];
  /** The unit whose formats new text takes if it replaces nothing and follows nothing. */
  readonly context?: Unit | undefined;
}

/** Finds which units stay, word by word. A new one takes the formats of the one that it replaces, or else follows. */
export function* wantedOf({ units, before, after, context }: Change, vocabulary: Vocabulary): Work<Wanted[]> {
  const [old, now] = [textOf(before ?? units.filter((unit) => unit !== undefined)), textOf(after)];
  const wanted: Wanted[] = [];
  let last: { key: readonly unknown[]; formats: Formats } | undefined;
  const add = (like: number, keeps: boolean): void => {
    const [written, unit = context, { marks = NO_MARKS } = {}] = [after[wanted.length], units[like], before?.[like]];
    if (!written) return;
    const { character, node } = written;
    const key = [unit?.formats, marks, written.marks, keeps];
    if (!last?.key.every((part, nth) => part === key[nth])) {
      // White space can have marks that the Markdown does not show, and new words must not get those from it.
      const formats =
        before && !(keeps && sameFormat(marks, written.marks))
          ? shownAs(unit?.formats, marks)
          : (unit?.formats ?? NO_FORMATS);
      last = { key, formats: reformatted(formats, marks, written.marks, vocabulary) };
    }
    const isBreak = node && 'kind' in node && node.kind === 'break' && unit && kindOf(unit.holder) === 'break';
    const isSame = keeps && unit && (isText(unit.holder) || unit.holder === node || isBreak);
    wanted.push({ character, node, formats: node ? NO_FORMATS : last.formats, was: isSame ? unit : undefined });
  };
  let done = 0;
  const edits = yield* offThread(old.length + now.length, diffText, old, now);
  for (const { index, remove, insert } of [...edits, { index: old.length, remove: 0, insert: '' }]) {
    for (; done < index; done++) {
      add(done, true);
      if (done % UNITS_PER_STEP === 0) yield;
    }
    // The nth new word is like the nth old one, and so is the space after it.
    const models = Array.from(old.slice(index, index + remove).matchAll(/\S+|\s+/g), (word) => index + word.index);
    const skew = Number(!old[index]?.trim()) - Number(!insert[0]?.trim());
    const lastWord = models.findLast((at) => old[at]?.trim()) ?? models[0] ?? (index > 0 || context ? index - 1 : 0);
    let isNewBlock = false;
    for (const [nth, word] of (insert.match(/\S+|\s+/g) ?? []).entries()) {
      for (const _ of word.split('')) {
        isNewBlock ||= after[wanted.length] === BETWEEN;
        add(isNewBlock ? -1 : (models[Math.max(0, nth + skew)] ?? lastWord), false);
      }
    }
    done += remove;
    yield;
  }
  return wanted;
}

/** Stands between two blocks in a `Change`. */
export const BETWEEN: Written = { character: '\n', marks: {} };
