import * as Y from 'yjs';
import { type Derived, derived } from './derived.js';
import { itemAt, nextClock } from './structs.js';
import type { Type } from './types.js';

type Content = Y.Item['content'];

/** Adds an item directly after another, or at the start. With a key, it is that entry's new value. */
export function insertItem(
  transaction: Y.Transaction,
  type: Type | Y.Text | Y.Array<unknown>,
  key: string | null,
  left: Y.Item | null,
  content: Content,
  id = Y.createID(transaction.doc.clientID, nextClock(transaction.doc, transaction.doc.clientID)),
): Y.Item {
  const right = key !== null ? null : left ? left.right : type._start;
  const item = new Y.Item(id, left, left?.lastId ?? null, right, right?.id ?? null, type, key, content);
  item.integrate(transaction, 0);
  return item;
}

/** Where a sequence ended when it was last appended to. It is an id, because Yjs splits and merges items. */
class End implements Derived {
  id: Y.ID | null = null;
  detach(): void {}
  rolledBack(): void {}
}

/** Inserts at the end of a root. Yjs would walk all of it to find the end, after any change from elsewhere. */
export function append(transaction: Y.Transaction, root: Y.Text | Y.Array<unknown>, content: Content): void {
  const end = derived(root, End);
  // After a rollback, the id may name nothing, or something elsewhere.
  const known = itemAt(transaction.doc, end.id);
  let last = known && Object.is(known.parent, root) && known.parentSub === null ? known : root._start;
  while (last?.right) last = last.right;
  end.id = insertItem(transaction, root, null, last, content).lastId;
}
