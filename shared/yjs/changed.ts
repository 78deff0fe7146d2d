import * as Y from 'yjs';
import { structsIn } from './structs.js';
import { type AnyType, anyItem, parentOf } from './types.js';

/** The types that a transaction changed, each with the keys that it wrote there. */
export type Changed = ReadonlyMap<AnyType, ReadonlySet<string | null>>;

/** Runs a part of a transaction, and gives what that part alone changed. */
export function changedBy<T>(transaction: Y.Transaction, part: (input: T) => void, input: T): Changed {
  const all = transaction.changed;
  const own: typeof all = new Map();
  transaction.changed = own;
  try {
    part(input);
  } finally {
    transaction.changed = all;
    for (const [type, keys] of own) {
      const earlier = all.get(type);
      if (earlier) for (const key of keys) earlier.add(key);
      else all.set(type, new Set(keys));
    }
  }
  return own;
}

/** The root type that holds a type. Yjs replaces a root when it first learns its kind, and only its items tell of that. */
function rootOf(type: AnyType): AnyType {
  let root = type;
  while (root._item) root = parentOf(root._item);
  const item = anyItem(root);
  return item ? parentOf(item) : root;
}

const rootNames = new WeakMap<AnyType, string>();

/** By name, the roots in or under which something changed, each with the keys that were written in the root itself. */
export function changedRoots(doc: Y.Doc, changes: readonly Changed[]): Map<string, ReadonlySet<string | null>[]> {
  const byType = new Map<AnyType, ReadonlySet<string | null>[]>();
  for (const changed of changes) {
    for (const [type, keys] of changed) {
      const root = rootOf(type);
      const written = byType.get(root) ?? [];
      byType.set(root, written);
      if (!type._item) written.push(keys);
    }
  }
  const byName = new Map<string, ReadonlySet<string | null>[]>();
  let searched = false;
  for (const [root, written] of byType) {
    // Yjs would look through all of a document's roots for each name. This does so once for all, and remembers.
    if (!searched && !rootNames.has(root)) {
      searched = true;
      for (const [name, type] of doc.share) if (byType.has(type)) rootNames.set(type, name);
    }
    const name = rootNames.get(root);
    if (name !== undefined) byName.set(name, written);
  }
  return byName;
}

/** The types that have gained live items since these clocks, which are by client id. */
export function typesThatGained(doc: Y.Doc, clocks: ReadonlyMap<number, number>): Set<AnyType> {
  const types = new Set<AnyType>();
  for (const [client, clock] of clocks)
    for (const struct of structsIn(doc, client, clock))
      if (struct instanceof Y.Item && !struct.deleted) types.add(parentOf(struct));
  return types;
}
