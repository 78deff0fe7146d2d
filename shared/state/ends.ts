import * as Y from 'yjs';

type Sequence = Y.Text | Y.Array<unknown>;

/** Where each sequence ended when it was last appended to. It is an id, because Yjs splits and merges items. */
const ends = new WeakMap<Sequence, Y.ID>();

/** Inserts directly after an item, or at the start, and gives the id of the last unit inserted. */
export function insertAfter(
  transaction: Y.Transaction,
  root: Sequence,
  left: Y.Item | null,
  content: Y.Item['content'],
): Y.ID {
  const { doc } = transaction;
  const right = left ? left.right : root._start;
  const id = Y.createID(doc.clientID, Y.getState(doc.store, doc.clientID));
  const item = new Y.Item(id, left, left?.lastId ?? null, right, right?.id ?? null, root, null, content);
  item.integrate(transaction, 0);
  return item.lastId;
}

/** Inserts at the end of a root. Yjs would walk all of it to find the end, after any change from elsewhere. */
export function append(transaction: Y.Transaction, root: Sequence, content: Y.Item['content']): void {
  const end = ends.get(root);
  let last = end ? Y.getItem(transaction.doc.store, end) : root._start;
  while (last?.right) last = last.right;
  ends.set(root, insertAfter(transaction, root, last, content));
}
