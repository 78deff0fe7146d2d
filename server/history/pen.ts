import * as Y from 'yjs';
import type { Source } from '../../shared/state/source.js';
import type { Context } from '../operations/context.js';
import { scribeOf } from '../workspace/client-ids.js';

/**
 * Writes content that is coming back. The log names the caller as having made the change, but each piece goes under
 * the server's client id for the member who first wrote it, so a comment or a passage keeps its author.
 */
export interface Pen {
  readonly transaction: Y.Transaction;
  /** The partition, for handles. Their writes are by the author last named. */
  readonly source: Source;
  as(author: string): void;
}

/** It checks no permission. */
export function withPen<T>(context: Context, partition: string, write: (pen: Pen) => T): T {
  const { directory, workspace } = context;
  const source = context.privileged(partition);
  const results: T[] = [];
  source.write({ kind: 'doc', name: '', action: 'rewind' }, (transaction) => {
    const { doc } = transaction;
    const as = (author: string): void => {
      doc.clientID = scribeOf(directory, workspace.environment.runtime, author, partition);
    };
    results.push(write({ transaction, source: { ...source, write: (_write, change) => change(transaction) }, as }));
  });
  // `write` has run the change, or thrown.
  return results[0] as T;
}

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
