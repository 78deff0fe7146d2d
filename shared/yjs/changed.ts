import * as Y from 'yjs';
import { structsIn } from './structs.js';
import { type AnyType, parentOf, type Type } from './types.js';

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

/** The root type that holds a type, which may be that type itself. */
export function rootOf(type: AnyType): AnyType {
  let root = type;
  while (root._item) root = parentOf(root._item);
  return root;
}

const rootNames = new WeakMap<AnyType, string>();

/** Finds the names of root types. Yjs looks through all of a document's roots for each, and this does so once for all. */
export function nameRoots(doc: Y.Doc, roots: { has(type: Type): boolean }): (root: AnyType) => string | undefined {
  let searched = false;
  return (root) => {
    const known = rootNames.get(root);
    if (known !== undefined || searched) return known;
    searched = true;
    for (const [name, type] of doc.share) if (roots.has(type)) rootNames.set(type, name);
    return rootNames.get(root);
  };
}

/** The types that have gained live items since these clocks, which are by client id. */
export function typesThatGained(doc: Y.Doc, clocks: ReadonlyMap<number, number>): Set<AnyType> {
  const types = new Set<AnyType>();
  for (const [client, clock] of clocks)
    for (const struct of structsIn(doc, client, clock))
      if (struct instanceof Y.Item && !struct.deleted) types.add(parentOf(struct));
  return types;
}
