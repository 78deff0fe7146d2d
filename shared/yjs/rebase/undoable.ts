import * as Y from 'yjs';
import { firstWhere, groupBy } from '../../base/arrays.js';
import { atOnce } from '../../base/slices.js';
import { type Ranges, splitAt } from '../chains.js';
import { collect } from '../collect.js';
import { type Derived, derived } from '../derived.js';
import { addRange } from '../encode-update.js';
import { fillingGaps, itemAt } from '../structs.js';
import { connect, parentOf } from '../types.js';

// A Y.UndoManager brings deleted content back by copying its tombstones, which it has marked with `keep`. They cannot
// stay in a copy's chains once they are collected, since a write would name them as neighbours. So they wait here, and
// are in the document only while an undo or redo is being made.

interface Tombstone {
  readonly item: Y.Item;
  /** Its neighbour on the left, which is in the document or waits ahead of it. */
  readonly after: Y.ID | undefined;
}

/** A document's collected tombstones that an undo may need. It has no list until there has been one. */
class UndoTombstones implements Derived {
  waiting: Tombstone[] | undefined;
  detach(): void {}
}

/** `collect`, but an editor's undo can still bring back what it deleted. */
export function collectKeepingUndo(doc: Y.Doc, ranges: Ranges): void {
  putBack(doc);
  const waiting: Tombstone[] = [];
  atOnce(
    collect(doc, ranges, ({ before, after: kept }) => {
      let [nth, after]: [number, Y.ID | undefined] = [0, undefined];
      for (const item of before) {
        if (item === kept[nth]) nth++;
        else if (item.keep) waiting.push({ item, after });
        else continue;
        after = item.lastId;
      }
    }),
  );
  const tombstones = derived(doc, UndoTombstones);
  if (!tombstones.waiting && waiting.length === 0) return;
  if (!tombstones.waiting) doc.on('beforeTransaction', lendToUndo);
  tombstones.waiting = waiting;
}

function lendToUndo({ doc, origin }: Y.Transaction): void {
  const ranges = origin instanceof Y.UndoManager && putBack(doc);
  if (!ranges || ranges.clients.size === 0) return;
  const from = Y.getState(doc.store, doc.clientID);
  doc.once('beforeObserverCalls', () => {
    collectKeepingUndo(doc, ranges);
    nameNeighbours(doc, from);
  });
}

/** Puts the waiting items back where they stood, and gives their ids. */
function putBack(doc: Y.Doc): Ranges {
  const waiting = derived(doc, UndoTombstones).waiting?.splice(0) ?? [];
  const away = new Set(waiting.map(({ item }) => item));
  // Another member may have deleted the nested type that one was in.
  const hasHome = (item: Y.Item): boolean => {
    const holder = parentOf(item)._item;
    if (!holder) return true;
    if (away.has(holder)) return hasHome(holder);
    return itemAt(doc, holder.id) === holder && holder.content instanceof Y.ContentType;
  };
  const returning = waiting.filter(({ item }) => hasHome(item));
  const all = returning.map(({ item }) => item);
  const ranges = Y.createDeleteSet();
  for (const [client, items] of groupBy(all, ({ id }) => id.client)) {
    items.sort((a, b) => a.id.clock - b.id.clock);
    doc.store.clients.set(client, withItems(doc.store.clients.get(client) ?? [], items));
    for (const { id, length } of items) addRange(ranges, client, id.clock, length);
  }
  for (const one of returning) relink(doc, one);
  return ranges;
}

/** One client's structs, with some items, in the order of their clocks, cut into the collected ranges that cover them. */
function withItems(structs: readonly (Y.Item | Y.GC)[], items: readonly Y.Item[]): (Y.Item | Y.GC)[] {
  const placeOf = (clock: number): number => firstWhere(items, ({ id }) => id.clock >= clock);
  return structs.flatMap((struct) => {
    if (struct instanceof Y.Item) return struct;
    const { client, clock } = struct.id;
    const end = clock + struct.length;
    return fillingGaps(client, clock, end, items.slice(placeOf(clock), placeOf(end)));
  });
}

function relink(doc: Y.Doc, { item, after }: Tombstone): void {
  if (after) splitAt(doc, after.client, after.clock + 1);
  const [type, key, left = null] = [parentOf(item), item.parentSub, itemAt(doc, after ?? null)];
  let right = left ? left.right : key === null ? type._start : (type._map.get(key) ?? null);
  while (!left && right?.left) right = right.left;
  connect(type, left, item, key);
  connect(type, item, right, key);
}

/** Gives the document's own items from a clock on the origins that they would have had without the waiting ones. */
function nameNeighbours(doc: Y.Doc, from: number): void {
  for (const item of doc.store.clients.get(doc.clientID) ?? []) {
    if (!(item instanceof Y.Item) || item.id.clock < from) continue;
    const nearestOlder = (side: 'left' | 'right'): Y.Item | null => {
      let other = item[side];
      while (other?.id.client === item.id.client && other.id.clock > item.id.clock) other = other[side];
      return other;
    };
    item.origin = nearestOlder('left')?.lastId ?? null;
    item.rightOrigin = nearestOlder('right')?.id ?? null;
  }
}
