import * as Y from 'yjs';
import { firstWhere } from '../base/arrays.js';
import { atOnce, type Work } from '../base/slices.js';
import { visibleText } from './characters.js';
import { itemAt } from './structs.js';

/** UTF-16 indexes into a text. `to` is not included. */
export interface Range {
  readonly from: number;
  readonly to: number;
}

/** The id that Yjs gave a character. No edit changes it, and it still has a place once the character is deleted. */
export type CharacterId = { readonly client: number; readonly clock: number };

/** Neighbouring characters whose ids count up from this one. */
export type Run = Range & CharacterId;

/** The parts of some ascending ranges that lie within another, each with the range that it was cut from. */
export function* partsWithin<T extends Range>(ranges: readonly T[], { from, to }: Range): Generator<[Range, T]> {
  for (let nth = firstWhere(ranges, (range) => range.to > from); from < to; nth++) {
    const range = ranges[nth];
    if (!range || range.from >= to) return;
    yield [{ from: Math.max(from, range.from), to: Math.min(to, range.to) }, range];
  }
}

/** The parts of `ranges` that are in none of `others`. Both ascend. */
export function without(ranges: readonly Range[], others: readonly Range[]): Range[] {
  return ranges.flatMap((range) => {
    const parts: Range[] = [];
    let { from } = range;
    for (const [other] of partsWithin(others, range)) {
      parts.push({ from, to: other.from });
      from = other.to;
    }
    return [...parts, { from, to: range.to }].filter((part) => part.from < part.to);
  });
}

/** Reading this many items takes well under a millisecond. */
const ITEMS_PER_STEP = 256;

/** Gives a text's characters with their runs. Yjs may join its items during a pause, so it goes on from an id. */
export function* readRuns(root: Y.Text): Work<Reading> {
  const runs: Run[] = [];
  let text = '';
  let skipped = 0;
  for (let item = root._start, count = 1; item; item = item.right, skipped = 0) {
    if (count++ % ITEMS_PER_STEP === 0 && root.doc) {
      const { id } = item;
      yield;
      item = Y.getItem(root.doc.store, id);
      skipped = id.clock - item.id.clock;
    }
    const from = text.length;
    text += visibleText(item).slice(skipped);
    if (text.length > from)
      runs.push({ from, to: text.length, client: item.id.client, clock: item.id.clock + skipped });
  }
  return { text, runs };
}

interface Reading {
  readonly text: string;
  readonly runs: readonly Run[];
}

/** One reading of a text, which turns indexes into ids. */
export class TextRuns {
  readonly text: string;
  readonly #runs: readonly Run[];

  constructor({ text, runs }: Reading) {
    this.text = text;
    this.#runs = runs;
  }

  runsIn(range: Range): Run[] {
    return Array.from(partsWithin(this.#runs, range), ([part, { from, client, clock }]) => ({
      ...part,
      client,
      clock: clock + part.from - from,
    }));
  }

  idAt(index: number): CharacterId | undefined {
    const [run] = this.runsIn({ from: index, to: index + 1 });
    return run && { client: run.client, clock: run.clock };
  }
}

/** A reading that also turns ids into indexes. Make a new one after the text changes. */
export class CharacterIds extends TextRuns {
  readonly #root: Y.Text;
  readonly #starts = new Map<Y.Item, number>();

  constructor(root: Y.Text) {
    super(atOnce(readRuns(root)));
    this.#root = root;
    for (let item = root._start, start = 0; item; item = item.right) {
      this.#starts.set(item, start);
      start += visibleText(item).length;
    }
  }

  /** The item that holds a character, deleted or not, if it is one of this text's. */
  itemOf({ client, clock }: CharacterId): Y.Item | undefined {
    const item = this.#root.doc && itemAt(this.#root.doc, Y.createID(client, clock));
    return item && this.#starts.has(item) ? item : undefined;
  }

  /** The index of an item's character, or where it would be if it were not deleted. */
  indexOf(item: Y.Item, clock: number): number {
    return (this.#starts.get(item) ?? 0) + (item.deleted ? 0 : clock - item.id.clock);
  }
}
