import * as Y from 'yjs';
import { type Json, parseStored } from '../../shared/base/json.js';
import { sameJson } from '../../shared/base/large-json.js';
import { addressOf } from '../../shared/base/roots.js';
import { mapping, step, type Work } from '../../shared/base/slices.js';
import type { Difference } from '../../shared/protocol/operations/history.js';
import { editsBetween } from '../../shared/rich/changes.js';
import type { RichText } from '../../shared/rich/fragments.js';
import { readingRich } from '../../shared/state/content.js';
import { scanCounter } from '../../shared/state/counter.js';
import { candidatesOf, itemsOf, keyInSlot, parseAhead, winnersIn } from '../../shared/state/register.js';
import { applyAll } from '../../shared/yjs/apply.js';
import { isCompaction } from '../../shared/yjs/compaction.js';
import { replay } from '../../shared/yjs/replay.js';
import { enclosingItem, firstItem, parentOf, type Type } from '../../shared/yjs/types.js';
import { type Edit, SequenceEdits, touchedItems } from './sequence-edits.js';

const textOf = (items: readonly Y.Item[]): string =>
  items
    .map(({ content, length }) => (content instanceof Y.ContentString ? content.str : '\uFFFC'.repeat(length)))
    .join('');

const storedIn = (items: readonly Y.Item[]): unknown[] => items.flatMap(({ content }) => content.getContent());

function* valuesOf(stored: readonly unknown[]): Work<Json[]> {
  return (yield* mapping(stored, parseStored)).filter((value) => value !== undefined);
}

/** Picks the roots whose changes are wanted. */
export type RootFilter = (root: string) => boolean;

/** Works out what happened to one root, once the update has been applied. */
type PendingDifferences = Work<Difference[]>;

/** Replays a partition's updates on a copy of it, and says what each one changed in the terms of handles. */
export class ChangeReader {
  readonly #partition: string;
  readonly #doc: Y.Doc;
  readonly #filter: RootFilter;
  /** What each register and counter holds, by root and key, since a change to one does not say what it replaced. */
  readonly #held = new Map<string, Map<string | undefined, Json | undefined>>();
  readonly #sequences = new Map<string, SequenceEdits>();
  readonly #roots = new WeakMap<object, string>();
  /** How each fragment read before the next update, if its changes are to be told as edits of its Markdown. */
  readonly #rich: Map<string, RichText | undefined> | undefined;
  #begun = false;

  constructor(partition: string, doc: Y.Doc, filter: RootFilter = () => true, worded = true) {
    this.#rich = worded ? new Map() : undefined;
    this.#partition = partition;
    this.#doc = doc;
    this.#filter = filter;
    // Yjs finds a root's name only by searching them all, so each is noted when it is made.
    const get = doc.get.bind(doc);
    doc.get = (name, Type) => {
      const root = get(name, Type);
      this.#roots.set(root, name);
      return root;
    };
  }

  /** Applies the next update, and gives what it changed. */
  *read(update: Uint8Array): Work<Difference[]> {
    if (!this.#begun) yield* this.#begin();
    if (isCompaction(update)) {
      // It changes nothing that handles show, but takes items out of the sequences.
      yield* applyAll(this.#doc, [update]);
      this.#sequences.clear();
      return [];
    }
    const pending = new Map<string, PendingDifferences>();
    yield* replay(this.#doc, update, 'beforeObserverCalls', (transaction) => this.#observe(transaction, pending));
    const differences: Difference[][] = [];
    for (const work of pending.values()) differences.push(yield* work);
    return differences.flat();
  }

  *#begin(): Work {
    this.#begun = true;
    const doc = this.#doc;
    for (const [root, type] of [...doc.share]) {
      this.#roots.set(type, root);
      const { kind } = addressOf(root);
      yield;
      if (!this.#filter(root)) continue;
      if (kind === 'doc') this.#rich?.set(root, yield* readingRich(doc, root));
      if (kind === 'counter') this.#swap(root, undefined, scanCounter(doc.getMap(root)).total);
      if (kind !== 'value' && kind !== 'map') continue;
      const winners = yield* winnersIn(doc.getMap(root), kind === 'map');
      yield* mapping(winners, ([key, winner]) => this.#swap(root, key, winner?.value));
    }
  }

  /**
   * Takes note of a transaction before Yjs collects what it deleted. Reading a root as a map replaces its type, so that
   * is left `pending`.
   */
  *#observe(transaction: Y.Transaction, pending: Map<string, PendingDifferences>): Work {
    let touched: Map<unknown, Y.Item[]> | undefined;
    // Yjs lists no type as changed whose own item was added or deleted in the transaction, but it lists the parent.
    for (const [changed, slots] of transaction.changed) {
      yield;
      let top: Type = changed;
      for (let item = enclosingItem(top); item; item = enclosingItem(top)) top = parentOf(item);
      const root = this.#roots.get(top) ?? '';
      const { kind, name } = addressOf(root);
      if (!this.#filter(root)) continue;
      if (kind === 'doc') pending.set(root, this.#other(name));
      else if (top !== changed) continue;
      else if (kind === 'text' || kind === 'list') {
        const sequence = this.#sequences.get(root) ?? new SequenceEdits();
        this.#sequences.set(root, sequence);
        touched ??= yield* touchedItems(transaction);
        const edits = yield* sequence.of(firstItem(top), touched.get(top) ?? [], transaction);
        if (edits.length > 0) pending.set(root, yield* this.#sequence(kind, name, edits));
      } else if (kind === 'counter') pending.set(root, this.#counter(root, name));
      else pending.set(root, this.#registers(root, kind, name, slots, transaction));
    }
  }

  *#sequence(kind: 'text' | 'list', name: string, edits: readonly Edit[]): Work<PendingDifferences> {
    const read = <T>(content: (items: Y.Item[]) => T): Work<{ index: number; before: T; after: T }[]> =>
      mapping(edits, ({ index, before, after }) => ({ index, before: content(before), after: content(after) }));
    const at = { partition: this.#partition, name };
    if (kind === 'text') return step([{ ...at, kind, edits: yield* read(textOf) }]);
    const stored = yield* read(storedIn);
    return (function* (): PendingDifferences {
      const parsed = [];
      for (const { index, before, after } of stored)
        parsed.push({ index, before: yield* valuesOf(before), after: yield* valuesOf(after) });
      return [{ ...at, kind, edits: parsed }];
    })();
  }

  /** A root that belongs to no handle. */
  *#other(name: string): PendingDifferences {
    const at = { partition: this.#partition, name };
    const [before, after] = [this.#rich?.get(name), this.#rich && (yield* readingRich(this.#doc, name))];
    this.#rich?.set(name, after);
    const edits = after ? yield* editsBetween(before, after) : [];
    return [edits.length > 0 ? { ...at, kind: 'text', edits } : { ...at, kind: 'doc' }];
  }

  *#counter(root: string, name: string): PendingDifferences {
    yield;
    const after = scanCounter(this.#doc.getMap(root)).total;
    const before = Number(this.#swap(root, undefined, after) ?? 0);
    return before === after ? [] : [{ partition: this.#partition, kind: 'counter', name, before, after }];
  }

  *#registers(
    root: string,
    kind: 'value' | 'map',
    name: string,
    slots: Iterable<string | null>,
    { beforeState }: Y.Transaction,
  ): PendingDifferences {
    const differences: Difference[] = [];
    const map = this.#doc.getMap(root);
    const seen = new Set<string | undefined>();
    for (const slot of slots) {
      const key = kind === 'map' ? keyInSlot(slot ?? '') : undefined;
      if (seen.has(key)) continue;
      seen.add(key);
      yield* parseAhead(itemsOf({ map, key }));
      const [winner, ...losers] = candidatesOf({ map, key });
      const before = this.#swap(root, key, winner?.value);
      const lost = losers.find(({ id }) => id.clock >= (beforeState.get(id.client) ?? 0));
      const after = (lost ?? winner)?.value;
      if (!(yield* sameJson(before, after)))
        differences.push({ partition: this.#partition, kind, name, key, before, after, ...(lost && { lost: true }) });
      yield;
    }
    return differences;
  }

  #swap(root: string, key: string | undefined, value: Json | undefined): Json | undefined {
    const held = this.#held.get(root) ?? new Map<string | undefined, Json | undefined>();
    const before = held.get(key);
    this.#held.set(root, held.set(key, value));
    return before;
  }
}
