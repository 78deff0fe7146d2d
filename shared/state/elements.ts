import * as Y from 'yjs';
import { type Json, parseStored } from '../base/json.js';
import { atOnce, type Work } from '../base/slices.js';
import { type Derived, derived } from '../yjs/derived.js';
import { itemAt, structAt, structsIn, unfinished } from '../yjs/structs.js';
import { firstItem, forgetIndexes } from '../yjs/types.js';

export interface Element {
  /** The place in the Y.Array, which also counts strays. */
  readonly offset: number;
  readonly stored: unknown;
  readonly value: Json;
  readonly client: number;
}

interface Scan {
  readonly elements: readonly Element[];
  readonly strays: readonly Y.Item[];
}

/**
 * What a reader does with the array that it is given. One that it may `keep` never changes. One that it will only
 * `borrow` is good until the next write, and is then updated in place, which saves copying it for each change.
 */
export type Use = 'keep' | 'borrow';

interface Progress extends Scan {
  readonly elements: Element[];
  /** The length of the Y.Array. */
  readonly length: number;
  /** Its last unit, deleted or not. It is an id, because Yjs splits and merges items. */
  readonly end: Y.ID | undefined;
}

const NOTHING: Progress = { elements: [], strays: [], length: 0, end: undefined };

/** It gives up and says yes once looking has cost as much as reading the list again would. */
function mayHaveRemoved({ doc, deleteSet }: Y.Transaction, array: Y.Array<unknown>): boolean {
  let steps = array.length;
  for (const [client, ranges] of deleteSet.clients) {
    for (const { clock, len } of ranges) {
      for (const struct of structsIn(doc, client, clock, clock + len))
        if (--steps < 0 || (struct instanceof Y.Item && Object.is(struct.parent, array))) return true;
    }
  }
  return false;
}

/** Reads only what follows the end of `start`. What is still as in `known` is not parsed again. */
function* readOn(array: Y.Array<unknown>, start: Progress, known: readonly Element[]): Work<Progress> {
  /** The values from the first difference on, by JSON text. */
  let moved: Map<unknown, Json> | undefined;
  const elements: Element[] = [];
  const strays: Y.Item[] = [];
  let offset = start.length;
  let last = start.end && array.doc ? structAt(array.doc, start.end) : null;
  let skipped = start.end && last ? start.end.clock + 1 - last.id.clock : 0;
  for (let item = last ?? firstItem(array); item; item = item.right, skipped = 0) {
    last = item;
    if (item.deleted || !item.countable) continue;
    yield;
    const { client } = item.id;
    for (const stored of item.content.getContent().slice(skipped)) {
      const same = known[elements.length];
      if (same?.offset === offset && same.stored === stored && same.client === client) elements.push(same);
      else {
        moved ??= new Map(known.slice(elements.length).map(({ stored, value }) => [stored, value]));
        const value = moved.get(stored) ?? parseStored(stored);
        if (value === undefined) strays.push(item);
        else elements.push({ offset, stored, value, client });
      }
      offset++;
    }
  }
  return { elements, strays, length: offset, end: last?.lastId };
}

/** The last reading of a list. While the list only grows at its end, only that is read. */
class CachedElements implements Derived {
  readonly #array: Y.Array<unknown>;
  #last = NOTHING;
  /** Something may have been taken out of the list since. */
  #shrunk = false;
  /** Whether a reader may have kept `#last.elements`. */
  #kept = false;

  constructor(array: Y.Array<unknown>) {
    this.#array = array;
    array.observe(this.#follow);
  }

  detach(): void {
    this.#array.unobserve(this.#follow);
  }

  rolledBack(): void {
    this.#shrunk = true;
  }

  *get(use: Use): Work<Scan> {
    const [array, last] = [this.#array, this.#last];
    for (const transaction of unfinished(array.doc)) this.#follow(undefined, transaction);
    const goesOn = !this.#shrunk && array.doc && itemAt(array.doc, last.end ?? null);
    const added = goesOn ? yield* readOn(array, last, []) : undefined;
    // With nothing taken out, the lengths differ exactly if something was put in before the end.
    if (added?.length !== array.length) {
      this.#last = yield* readOn(array, NOTHING, last.elements);
      this.#kept = false;
    } else if (this.#last === last) this.#append(added); // Otherwise another reading did so during a pause.
    this.#shrunk = false;
    this.#kept ||= use === 'keep';
    return this.#last;
  }

  #append(added: Progress): void {
    let { elements, strays } = this.#last;
    if (added.strays.length > 0) strays = strays.concat(added.strays);
    if (this.#kept && added.elements.length > 0) [elements, this.#kept] = [elements.concat(added.elements), false];
    else for (const element of added.elements) elements.push(element);
    this.#last = { ...added, elements, strays };
  }

  readonly #follow = (_event: unknown, transaction: Y.Transaction): void => {
    this.#shrunk ||= mayHaveRemoved(transaction, this.#array);
  };
}

/** A list's items, and what it holds that is no JSON text. */
export const scanList = (array: Y.Array<unknown>, use?: Use): Scan => atOnce(scanningList(array, use));

/** `scanList` as work. The list must not change meanwhile. */
export const scanningList = (array: Y.Array<unknown>, use: Use = 'keep'): Work<Scan> =>
  derived(array, CachedElements).get(use);

/** Deletes elements, which go in the list's order, in one pass. */
export function deleteElements(transaction: Y.Transaction, array: Y.Array<unknown>, doomed: readonly Element[]): void {
  let item = firstItem(array);
  let start = 0;
  for (let first = 0, next = 1; first < doomed.length; first = next++) {
    const from = doomed[first]?.offset ?? 0;
    while (doomed[next]?.offset === from + next - first) next++;
    const to = from + next - first;
    for (; item && start < to; item = item.right) {
      if (item.deleted || !item.countable) continue;
      const { client, clock } = item.id;
      const cut = (start < from ? from : to) - start;
      if (cut < item.length) Y.getItemCleanStart(transaction, Y.createID(client, clock + cut));
      if (start >= from) item.delete(transaction);
      start += item.length;
    }
  }
  // The indexes that Yjs remembers are now out of date.
  forgetIndexes(array);
}
