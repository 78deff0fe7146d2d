import * as Y from 'yjs';
import { addressOf, type NameFilter, passes } from '../../shared/history/roots.js';
import type { Difference } from '../../shared/protocol/operations/history.js';
import { scanCounter } from '../../shared/state/counter.js';
import { canonicalJson, type Json, parseStored } from '../../shared/state/json.js';
import { candidatesOf, scanRegisters } from '../../shared/state/register.js';
import { applyWhole } from '../workspace/document.js';
import { type Edit, SequenceEdits, touchedItems } from './sequence-edits.js';

type Type = Y.Item['parent'] & { _start: Y.Item | null; _item: Y.Item | null };

const textOf = (items: readonly Y.Item[]): string =>
  items
    .map(({ content, length }) => (content instanceof Y.ContentString ? content.str : '\uFFFC'.repeat(length)))
    .join('');

const valuesOf = (items: readonly Y.Item[]): Json[] =>
  items.flatMap(({ content }) => content.getContent().map(parseStored)).filter((value) => value !== undefined);

/** Replays a partition's updates on a copy of it, and says what each one changed in the terms of handles. */
export class Narrator {
  readonly #partition: string;
  readonly #doc: Y.Doc;
  readonly #filter: NameFilter;
  /** What each register and counter holds, by root and key, since a change to one does not say what it replaced. */
  readonly #held = new Map<string, Map<string | undefined, Json | undefined>>();
  readonly #sequences = new Map<string, SequenceEdits>();
  readonly #roots = new WeakMap<object, string>();

  constructor(partition: string, doc: Y.Doc, filter: NameFilter) {
    this.#partition = partition;
    this.#doc = doc;
    this.#filter = filter;
    for (const root of [...doc.share.keys()]) {
      const { kind, name } = addressOf(root);
      if (!passes(filter, name)) continue;
      if (kind === 'counter') this.#swap(root, undefined, scanCounter(doc.getMap(root)).total);
      if (kind === 'value')
        this.#swap(root, undefined, candidatesOf({ map: doc.getMap(root), key: undefined })[0]?.value);
      if (kind !== 'map') continue;
      for (const [key, { value }] of scanRegisters(doc.getMap(root), true).winners) this.#swap(root, key, value);
    }
  }

  apply(update: Uint8Array): Difference[] {
    const told = new Map<string, () => Difference[]>();
    this.#doc.once('beforeObserverCalls', (transaction) => {
      let touched: Map<unknown, Y.Item[]> | undefined;
      // Yjs lists no type as changed whose own item was added or deleted in the transaction, but it lists the parent.
      for (const [changed, slots] of transaction.changed) {
        let top: Type = changed;
        // An integrated item's parent is a type.
        while (top._item) top = top._item.parent as Type;
        const root = this.#roots.get(top) ?? Y.findRootTypeKey(top as typeof changed);
        this.#roots.set(top, root);
        const { kind, name } = addressOf(root);
        if (!passes(this.#filter, name)) continue;
        const at = { partition: this.#partition, name };
        if (kind === 'doc') told.set(root, () => [{ ...at, kind }]);
        else if (top !== changed) continue;
        else if (kind === 'text' || kind === 'list') {
          const sequence = this.#sequences.get(root) ?? new SequenceEdits();
          this.#sequences.set(root, sequence);
          touched ??= touchedItems(transaction);
          const difference = this.#sequence(kind, name, sequence.of(top._start, touched.get(top) ?? [], transaction));
          told.set(root, () => difference);
        } else if (kind === 'counter') told.set(root, () => this.#counter(root, name));
        else told.set(root, () => this.#registers(root, kind, name, slots, transaction));
      }
    });
    applyWhole(this.#doc, update);
    // Reading a root as a map replaces its type, which must wait for the end of the transaction.
    return [...told.values()].flatMap((tell) => tell());
  }

  #sequence(kind: 'text' | 'list', name: string, edits: readonly Edit[]): Difference[] {
    if (edits.length === 0) return [];
    const read = <T>(content: (items: Y.Item[]) => T): { index: number; before: T; after: T }[] =>
      edits.map(({ index, before, after }) => ({ index, before: content(before), after: content(after) }));
    const at = { partition: this.#partition, name };
    return [kind === 'text' ? { ...at, kind, edits: read(textOf) } : { ...at, kind, edits: read(valuesOf) }];
  }

  #counter(root: string, name: string): Difference[] {
    const after = scanCounter(this.#doc.getMap(root)).total;
    const before = Number(this.#swap(root, undefined, after) ?? 0);
    return before === after ? [] : [{ partition: this.#partition, kind: 'counter', name, before, after }];
  }

  #registers(
    root: string,
    kind: 'value' | 'map',
    name: string,
    slots: Iterable<string | null>,
    { beforeState }: Y.Transaction,
  ): Difference[] {
    const keys = [...slots].map((slot) => (kind === 'map' ? (slot ?? '').replace(/^[^:]*:/, '') : undefined));
    return [...new Set(keys)].flatMap((key): Difference[] => {
      const [winner, ...losers] = candidatesOf({ map: this.#doc.getMap(root), key });
      const before = this.#swap(root, key, winner?.value);
      const lost = losers.find(({ id }) => id.clock >= (beforeState.get(id.client) ?? 0));
      const after = (lost ?? winner)?.value;
      if (canonicalJson(before) === canonicalJson(after)) return [];
      return [{ partition: this.#partition, kind, name, key, before, after, ...(lost && { lost: true }) }];
    });
  }

  #swap(root: string, key: string | undefined, value: Json | undefined): Json | undefined {
    const held = this.#held.get(root) ?? new Map<string | undefined, Json | undefined>();
    const before = held.get(key);
    this.#held.set(root, held.set(key, value));
    return before;
  }
}
