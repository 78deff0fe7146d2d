import * as Y from 'yjs';
import { itemAt } from '../structs.js';
import { parentOf, type Type } from '../types.js';

// A copy from before a compaction still has the tombstones that were collected. So it can say where one of them stood
// in the compacted document, which is the one that the transaction is on.

/** The first or last id in a range of one client's clocks that a document has not collected. */
function keptIn({ store }: Y.Doc, client: number, from: number, to: number, step: 1 | -1): Y.ID | undefined {
  const end = Math.min(to, Y.getState(store, client));
  const structs = store.clients.get(client);
  if (!structs || end <= from) return undefined;
  for (let index = Y.findIndexSS(structs, step > 0 ? from : end - 1); ; index += step) {
    const struct = structs[index];
    const [start, stop] = struct ? [struct.id.clock, struct.id.clock + struct.length] : [];
    if (start === undefined || stop === undefined || stop <= from || start >= end) return undefined;
    if (struct instanceof Y.Item) return Y.createID(client, step > 0 ? Math.max(from, start) : Math.min(end, stop) - 1);
  }
}

/** For a wholly collected item of the copy's, an item on its left with only such items in between. */
export type Shortcuts = Map<Y.Item, Y.Item | null>;

/** The nearest item on the left that is not wholly collected. It is kept, or has yet to be carried over. */
function leftOfCollected(doc: Y.Doc, from: Y.Item, shortcuts: Shortcuts): Y.Item | null {
  const isCollected = ({ id: { client, clock }, length }: Y.Item): boolean =>
    clock + length <= Y.getState(doc.store, client) && !keptIn(doc, client, clock, clock + length, -1);
  const passed: Y.Item[] = [];
  let item = from.left;
  while (item && (shortcuts.has(item) || isCollected(item))) {
    passed.push(item);
    item = shortcuts.has(item) ? (shortcuts.get(item) ?? null) : item.left;
  }
  for (const one of passed) shortcuts.set(one, item);
  return item;
}

/**
 * The item that ends with the nearest unit that is kept, left of a clock in an item of the copy's. Calls that share
 * `shortcuts` cross each collected stretch once.
 */
export function keptBefore(
  transaction: Y.Transaction,
  old: Y.Item,
  clock: number,
  shortcuts: Shortcuts = new Map(),
): Y.Item | null {
  const { doc } = transaction;
  for (let item: Y.Item | null = old; item; item = leftOfCollected(doc, item, shortcuts)) {
    const { client, clock: from } = item.id;
    const kept = keptIn(doc, client, from, item === old ? clock : from + item.length, -1);
    if (kept) return Y.getItemCleanEnd(transaction, doc.store, kept);
  }
  return null;
}

/** The item that begins with the nearest unit that is kept, from a clock in an item of the copy's on. */
function keptFrom(transaction: Y.Transaction, old: Y.Item, clock: number): Y.Item | null {
  for (let item: Y.Item | null = old; item; item = item.right) {
    const { client, clock: from } = item.id;
    const kept = keptIn(transaction.doc, client, item === old ? clock : from, from + item.length, 1);
    if (kept) return Y.getItemCleanStart(transaction, kept);
  }
  return null;
}

export function lastIn(type: Type): Y.Item | null {
  let last = type._start;
  while (last?.right) last = last.right;
  return last;
}

const ANCHOR_END = /"(first|last)":\{"client":(\d+),"clock":(\d+)\}/g;

/** Moves each end of an anchor in JSON text that names a collected character, so that it takes in what replaced that. */
export function mendAnchors(transaction: Y.Transaction, copy: Y.Doc, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const { doc } = transaction;
  return value.replace(ANCHOR_END, (unchanged, end: string, client: string, clock: string) => {
    const id = Y.createID(Number(client), Number(clock));
    const old = itemAt(copy, id);
    if (!old || parentOf(old)._item || id.clock >= Y.getState(doc.store, id.client) || itemAt(doc, id))
      return unchanged;
    const text = doc.get(Y.findRootTypeKey(parentOf(old)));
    const beside = (end === 'first' ? keptBefore : keptFrom)(transaction, old, id.clock);
    const mended =
      end === 'first' ? (beside ? beside.right : text._start)?.id : (beside ? beside.left : lastIn(text))?.lastId;
    return mended ? `"${end}":${JSON.stringify({ client: mended.client, clock: mended.clock })}` : unchanged;
  });
}
