import * as Y from 'yjs';
import { addressOf } from '../../../shared/base/roots.js';
import type { Work } from '../../../shared/base/slices.js';
import type { OwnedRoots } from '../../../shared/protocol/owned-roots.js';
import { candidatesOf, keyInSlot, parseAhead } from '../../../shared/state/register.js';
import { eachStruct, type Ranges } from '../../../shared/yjs/chains.js';
import { addRange } from '../../../shared/yjs/encode-update.js';
import { anyItem, entryItems, parentOf, type Type } from '../../../shared/yjs/types.js';
import type { Document } from '../contents/document.js';
import { MovedCharacters, References } from './references.js';

/** How many tombstones may stay, and how many records of deletions and moves. */
interface Spare {
  readonly tombstones: number;
  readonly records: number;
}

/** Takes the types with the lowest counts out of a table, as long as those add up to no more than `most`. */
function spareFewest(counts: Map<Type, number>, most: number, mayStay = (_type: Type) => true): void {
  let spared = 0;
  for (const [type, count] of [...counts].filter(([one]) => mayStay(one)).sort(([, a], [, b]) => a - b)) {
    spared += count;
    if (spared > most) return;
    counts.delete(type);
  }
}

/** Whether an item says that a value or a map's key is deleted, and no concurrent write says otherwise. */
function isDeletionRecord(item: Y.Item, kind: string | undefined): boolean {
  const { content, parentSub, id } = item;
  const text = content instanceof Y.ContentAny ? content.arr.at(-1) : undefined;
  const map = parentOf(item);
  if (typeof text !== 'string' || !/^\[\d+\]$/.test(text) || !(map instanceof Y.Map)) return false;
  if (kind !== 'value' && kind !== 'map') return false;
  const candidates = candidatesOf({ map, key: kind === 'map' ? keyInSlot(parentSub ?? '') : undefined });
  return candidates.some((one) => Y.compareIDs(one.id, id)) && candidates.every(({ value }) => value === undefined);
}

/** The kind of handle of each root. One that came in an update gets its Yjs type only when it is asked for. */
function* kindsOfRoots(doc: Y.Doc): Work<Map<object, string>> {
  const kinds = new Map<object, string>();
  for (const [name, root] of doc.share) {
    const { kind } = addressOf(name);
    const bare = root.constructor === Y.AbstractType;
    if (bare && kind === 'text') kinds.set(doc.getText(name), kind);
    else kinds.set(bare && (kind === 'value' || kind === 'map') ? doc.getMap(name) : root, kind);
    yield;
  }
  return kinds;
}

/**
 * Finds the tombstones to collect, with the records of deletions and moves that nothing needs. Three kinds stay:
 * - those that a live value or one of `presences` refers to, so that anchors and cursors hold;
 * - in a text or list, one that directly follows a live item, since a stream ends in one;
 * - those of the texts that have fewest, up to `spare` in all, so that relative positions outlast a busy counter,
 *   and a write that was made offline still meets a deletion or follows a move.
 */
export function* survey(
  { name, doc }: Document,
  roots: OwnedRoots,
  presences: readonly string[],
  spare: Spare,
): Work<{ ranges: Ranges; items: number }> {
  const kinds = yield* kindsOfRoots(doc);
  const references = new References(doc);
  const moved = new MovedCharacters();
  references.read(presences);
  // A purge must be able to tell that the history holds annotations, so a root of theirs keeps one item.
  for (const [root, type] of doc.share) {
    if (roots.annotationsIn(name, root)) references.read(anyItem(type)?.id);
    yield* parseAhead(entryItems(type).values());
    yield;
  }
  yield* eachStruct(doc, (item) => {
    if (!(item instanceof Y.Item && item.content instanceof Y.ContentAny)) return;
    references.read(item.content.arr);
    moved.read(item);
  });
  const isNeedless = (item: Y.Item): boolean => {
    if (item.parentSub === null) return item.deleted && (!item.left || item.left.deleted) && !references.has(item);
    if (!item.right && references.has(item)) return false;
    return item.deleted || isDeletionRecord(item, kinds.get(parentOf(item))) || references.isIdleMove(item);
  };

  const counts = { tombstones: new Map<Type, number>(), records: new Map<Type, number>() };
  /** The allowances that an item counts against. It stays if either has room for its type. */
  const countsFor = (item: Y.Item): Map<Type, number>[] =>
    !item.deleted ? [counts.records] : moved.has(item) ? [counts.tombstones, counts.records] : [counts.tombstones];
  yield* eachStruct(doc, (item) => {
    if (item instanceof Y.Item && isNeedless(item))
      for (const count of countsFor(item)) count.set(parentOf(item), (count.get(parentOf(item)) ?? 0) + 1);
  });
  // An editor works on a text, or on Yjs types of its own.
  const mayHaveEditor = (type: Type): boolean => ['text', 'doc'].includes(kinds.get(type) ?? 'doc');
  spareFewest(counts.tombstones, spare.tombstones, mayHaveEditor);
  spareFewest(counts.records, spare.records);

  const ranges = Y.createDeleteSet();
  let items = 0;
  yield* eachStruct(doc, (struct) => {
    if (struct instanceof Y.Item) {
      if (!countsFor(struct).every((count) => count.has(parentOf(struct))) || !isNeedless(struct)) return;
      items++;
    }
    addRange(ranges, struct.id.client, struct.id.clock, struct.length);
  });
  return { ranges, items };
}
