import * as Y from 'yjs';
import type { Source } from '../../shared/state/source.js';
import type { Pen } from './pen.js';

// Comparing and replacing a root whose layout is not ours, item by item.

type Type = NonNullable<ReturnType<Y.Doc['share']['get']>>;

/** A type's present items: its sequence in order, then its entries. */
export function liveItems(type: Pick<Type, '_start' | '_map'>): Y.Item[] {
  const items: Y.Item[] = [];
  for (let item = type._start; item; item = item.right) items.push(item);
  const entries = [...type._map].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
  return [...items, ...entries].filter((item) => !item.deleted);
}

/** Equal for two types of any class that hold the same, however their items happen to be split. */
export function fingerprint(type: Type): string {
  return liveItems(type)
    .map(({ content, parentSub }) => {
      const key = parentSub === null ? '' : `\0${JSON.stringify(parentSub)}`;
      if (content instanceof Y.ContentString) return key + content.str;
      if (content instanceof Y.ContentFormat) return `\0${JSON.stringify([content.key, content.value])}`;
      if (content instanceof Y.ContentDoc) return `${key}\0doc ${content.doc.guid}`;
      if (content instanceof Y.ContentType) {
        const { type: child } = content;
        return `${key}\0${child.constructor.name} ${child instanceof Y.XmlElement ? child.nodeName : ''}(${fingerprint(child)}\0)`;
      }
      const printable = (_key: string, value: unknown): unknown => (typeof value === 'bigint' ? `${value}n` : value);
      return key + content.getContent().reduce((all, value) => `${all}\0${JSON.stringify(value, printable)}`, '');
    })
    .join('');
}

/** Gives a type of any class the content of one in another document, in place of its own. */
export function overwrite(pen: Pen, type: Type, model: Type, authorOf: Source['authorOf']): void {
  const { transaction } = pen;
  const { doc } = transaction;
  for (const item of liveItems(type)) item.delete(transaction);
  let last: Y.Item | null = null;
  for (let item = type._start; item; item = item.right) last = item;
  for (const { id, content, parentSub } of liveItems(model)) {
    pen.as(authorOf(id.client));
    const left: Y.Item | null = parentSub === null ? last : (type._map.get(parentSub) ?? null);
    const next = Y.createID(doc.clientID, Y.getState(doc.store, doc.clientID));
    // The copy of a nested type is an empty one of its class.
    const copy = content.copy();
    const item: Y.Item = new Y.Item(next, left, left?.lastId ?? null, null, null, type, parentSub, copy);
    item.integrate(transaction, 0);
    if (parentSub === null) last = item;
    if (copy instanceof Y.ContentType && content instanceof Y.ContentType)
      overwrite(pen, copy.type, content.type, authorOf);
  }
  // The indexes that Yjs remembers are now out of date.
  type._searchMarker?.splice(0);
}
