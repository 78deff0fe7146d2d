import { toBase64 } from 'lib0/buffer';
import * as Y from 'yjs';
import { type AnyType, allItems, type Type } from './types.js';

/** The formats that apply at a place in a text, by name. */
export type Formats = ReadonlyMap<string, unknown>;

export const NO_FORMATS: Formats = new Map();

/** A type's present items: its sequence in order, then its entries. */
export function liveItems(type: AnyType): Y.Item[] {
  const entries = [...type._map].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
  return [...allItems(type), ...entries].filter((item) => !item.deleted);
}

/** The present items that take up indexes, which format marks do not. */
export const elementsOf = (type: Type): Y.Item[] => allItems(type).filter((item) => !item.deleted && item.countable);

export const childOf = (item: Y.Item | undefined): Type | undefined =>
  item?.content instanceof Y.ContentType ? item.content.type : undefined;

/** Equal for two nested types of which one can be given the other's content. */
export function classOf(type: Type): string {
  const name = type instanceof Y.XmlElement ? type.nodeName : type instanceof Y.XmlHook ? type.hookName : '';
  return `${type.constructor.name} ${name}`;
}

/** Like JSON, but it tells apart all the values that Yjs can hold. */
export const printValue = (value: unknown): string =>
  JSON.stringify(value, (_key, part: unknown) => {
    if (part instanceof Uint8Array) return `\0bytes ${toBase64(part)}`;
    const exotic =
      part === undefined || typeof part === 'bigint' || (typeof part === 'number' && !Number.isFinite(part));
    return exotic ? `\0${typeof part} ${part}` : part;
  });

/** What an item that is not text holds at each index. A nested type shows only its class. */
export function printUnits({ content, length }: Y.Item, from = 0, to = length): string[] {
  if (content instanceof Y.ContentType) return [classOf(content.type)];
  if (content instanceof Y.ContentDoc) return [`doc ${content.doc.guid}`];
  return content.getContent().slice(from, to).map(printValue);
}

export const sameFormat = (a: unknown, b: unknown): boolean =>
  a === b || printValue(a ?? null) === printValue(b ?? null);

/** The formats after a mark. A mark with the value null ends its format. */
export function withMark(formats: Formats, { key, value }: Y.ContentFormat): Formats {
  const next = new Map(formats);
  if (value === null) next.delete(key);
  else next.set(key, value);
  return next;
}
