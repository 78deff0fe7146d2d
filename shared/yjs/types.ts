import type * as Y from 'yjs';

// A shared type holds a sequence, which is a linked list of items, and entries by key. Deleted items stay in both.

/** A shared type of any class, at a root or nested. A root that arrived in an update has no class until it is asked for. */
export type Type = NonNullable<ReturnType<Y.Doc['share']['get']>>;

/** A `Type`, or one of a known class such as Y.Text, which Yjs's declarations do not let stand for it. */
export type AnyType = Pick<Type, '_start' | '_map' | '_item' | '_searchMarker'>;

/** Where a walk over a type's sequence begins. Each item's `right` is the next. */
export const firstItem = (type: AnyType): Y.Item | null => type._start;

/** The items of a type's sequence in order, deleted or not. */
export function allItems(type: AnyType): Y.Item[] {
  const items: Y.Item[] = [];
  for (let item = type._start; item; item = item.right) items.push(item);
  return items;
}

/** The last item that each key has had, deleted or not. */
export const entryItems = (type: AnyType): ReadonlyMap<string, Y.Item> => type._map;

/** One of a type's items, deleted or not, unless it has none. */
export const anyItem = (type: AnyType): Y.Item | undefined => type._start ?? type._map.values().next().value;

/** The item whose content a nested type is. A root has none. */
export const enclosingItem = (type: AnyType): Y.Item | null => type._item;

/** An item that is part of a document has a type as its parent. */
export const parentOf = (item: Y.Item): Type => item.parent as Type;

/** Whether a type is a root that has never had a format mark. */
export const isPlainRoot = (type: AnyType): boolean =>
  !type._item && !('_hasFormatting' in type && type._hasFormatting);

/** Yjs remembers the indexes of a few items. Call this after changing a sequence other than by its own methods. */
export function forgetIndexes(type: AnyType): void {
  type._searchMarker?.splice(0);
}

/**
 * Makes two items neighbours, behind Yjs's back. Without `left`, `right` becomes the first of the type's sequence. If
 * they are values of one `key`, then without `right`, `left` becomes that key's present value.
 */
export function connect(type: AnyType, left: Y.Item | null, right: Y.Item | null, key: string | null = null): void {
  if (left) left.right = right;
  else if (key === null) type._start = right;
  if (right) right.left = left;
  else if (key !== null && left) type._map.set(key, left);
  else if (key !== null) type._map.delete(key);
}

/** Makes a key read as one of its earlier items, behind Yjs's back. The type is then fit only for reading. */
export function showEntry(type: AnyType, key: string, item: Y.Item): void {
  type._map.set(key, item);
}
