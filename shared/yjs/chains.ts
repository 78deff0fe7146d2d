import * as Y from 'yjs';
import type { Work } from '../base/slices.js';
import { itemAt } from './structs.js';
import { connect, type Type } from './types.js';

/** One of a document's linked lists: a text's or list's items, or every entry that one key of a map has had. */
export interface Chain {
  readonly type: Type;
  readonly key: string | null;
}

/** Ranges of clocks, by client id. */
export type Ranges = ReturnType<typeof Y.createDeleteSet>;

/** Steps that take a few nanoseconds are not worth a yield each. */
export const STRIDE = 512;

/** Splits the item that holds an id so that one begins there. No transaction ends, so Yjs does not join them again. */
export function splitAt(doc: Y.Doc, client: number, clock: number): void {
  const id = Y.createID(client, clock);
  const item = itemAt(doc, id);
  if (!item || item.id.clock === clock) return;
  // Yjs's split only notes the new item in the transaction, and a real one costs time for each client id.
  Y.getItemCleanStart({ doc, _mergeStructs: [] } as unknown as Y.Transaction, id);
}

/** Visits every struct, each client's in the order of their clocks. */
export function* eachStruct(doc: Y.Doc, visit: (struct: Y.Item | Y.GC) => void): Work {
  let steps = 0;
  for (const structs of doc.store.clients.values()) {
    for (const struct of structs) {
      visit(struct);
      if (++steps % STRIDE === 0) yield;
    }
  }
}

export function* typesOf(doc: Y.Doc): Work<Type[]> {
  const types = [...doc.share.values()];
  yield* eachStruct(doc, (struct) => {
    if (struct instanceof Y.Item && struct.content instanceof Y.ContentType) types.push(struct.content.type);
  });
  return types;
}

export function* chainsOf(types: readonly Type[]): Generator<Chain> {
  for (const type of types) {
    if (type._start) yield { type, key: null };
    for (const key of type._map.keys()) yield { type, key };
  }
}

/** A chain's items, from left to right. */
export function* itemsIn({ type, key }: Chain): Work<Y.Item[]> {
  const items: Y.Item[] = [];
  const first = key === null ? type._start : type._map.get(key);
  for (let item = first; item; item = key === null ? item.right : item.left) if (items.push(item) % STRIDE === 0) yield;
  return key === null ? items : items.reverse();
}

/** Makes these items, in this order, all that a chain holds. */
export function* link({ type, key }: Chain, items: readonly Y.Item[]): Work {
  for (let place = 0; place <= items.length; place++) {
    connect(type, items[place - 1] ?? null, items[place] ?? null, key);
    if (place % STRIDE === STRIDE - 1) yield;
  }
}
