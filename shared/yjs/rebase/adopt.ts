import * as Y from 'yjs';
import { atOnce } from '../../base/slices.js';
import { type Chain, chainsOf, eachStruct, itemsIn, splitAt, typesOf } from '../chains.js';
import { assignOrigins, rankItems } from '../origins.js';
import { itemAt } from '../structs.js';
import { childOf } from '../type-content.js';
import { parentOf, type Type } from '../types.js';
import { collectKeepingUndo } from './undoable.js';

// A copy from before a compaction cannot take the compacted state as an update: the new items' origins may be collected,
// or stand among tombstones that only the copy still has. These two steps bring it there all the same, so that it stays
// the same Y.Doc, and its observers hear of the difference as of any other change.

/** The type in `doc` that stands for one of another copy's. */
function counterparts(doc: Y.Doc, other: Y.Doc): (type: Type) => Type | undefined {
  const names = new Map([...other.share].map(([name, root]) => [root, name]));
  return (type) => (type._item ? childOf(itemAt(doc, type._item.id)) : doc.share.get(names.get(type) ?? ''));
}

/** An update that makes `doc` show what `model` shows. `model` must have every id that `doc` has. */
export function differenceTo(doc: Y.Doc, model: Y.Doc): Uint8Array {
  const known = Y.encodeStateVector(doc);
  const clocks = Y.decodeStateVector(known);
  for (const [client, clock] of clocks) splitAt(model, client, clock);
  const isNew = ({ id }: Y.Item): boolean => id.clock >= (clocks.get(id.client) ?? 0);
  const rankOf = atOnce(rankItems(model));
  const typeFor = counterparts(doc, model);
  const origins = new Map<Y.Item, Pick<Y.Item, 'origin' | 'rightOrigin'>>();

  for (const chain of chainsOf(atOnce(typesOf(model)))) {
    const items = atOnce(itemsIn(chain));
    if (!items.some(isNew)) continue;
    for (const item of items) origins.set(item, { origin: item.origin, rightOrigin: item.rightOrigin });
    atOnce(assignOrigins(items, (item) => (isNew(item) ? rankOf(item) : 0)));
    // A key's value is its last entry, so a new one must follow those that only the copy still has.
    const last = chain.key === null ? undefined : typeFor(chain.type)?._map.get(chain.key);
    for (const item of last ? items : []) if (!item.origin && !item.rightOrigin) item.origin = last?.lastId ?? null;
  }
  const update = Y.encodeStateAsUpdate(model, known);
  for (const [item, own] of origins) Object.assign(item, own);
  return update;
}

/** Whether a chain's items that are not deleted stand in the same order in another copy, which is split alike. */
function inSameOrder(chain: Chain, other: Y.Doc): boolean {
  const live = atOnce(itemsIn(chain)).filter(({ deleted }) => !deleted);
  return live.every((item, place) => {
    const twin = itemAt(other, item.id);
    return twin?.deleted === false && Y.compareIDs(twin.next?.id ?? null, live[place + 1]?.id ?? null);
  });
}

/**
 * Once `doc` has the difference, collects what `model` has collected and takes over its origins, so that both place
 * later writes alike. It gives false if the two then differ, as when another replica has placed one of its writes.
 * `mended` hears of each type in which a value changes, since no Yjs observer does.
 */
export function takeStructure(doc: Y.Doc, model: Y.Doc, mended: (type: Type) => void): boolean {
  const collected = Y.createDeleteSet();
  for (const [client, structs] of model.store.clients) {
    const ranges = structs.flatMap((one) => (one instanceof Y.GC ? { clock: one.id.clock, len: one.length } : []));
    collected.clients.set(client, ranges);
  }
  collectKeepingUndo(doc, collected);
  atOnce(eachStruct(model, ({ id }) => splitAt(doc, id.client, id.clock)));
  atOnce(eachStruct(doc, ({ id }) => splitAt(model, id.client, id.clock)));
  atOnce(
    eachStruct(doc, (struct) => {
      const twin = struct instanceof Y.Item && itemAt(model, struct.id);
      if (!twin) return;
      Object.assign(struct, { origin: twin.origin, rightOrigin: twin.rightOrigin });
      // Carrying a value over may have mended an anchor in it, or marked a conflict.
      const [own, theirs] = [struct.content, twin.content];
      if (!(own instanceof Y.ContentAny && theirs instanceof Y.ContentAny)) return;
      if (!own.arr.some((value, nth) => typeof value === 'string' && value !== theirs.arr[nth])) return;
      own.arr = theirs.arr;
      mended(parentOf(struct));
    }),
  );
  return [...chainsOf(atOnce(typesOf(doc)))].every((chain) => inSameOrder(chain, model));
}
