import { anchorsOf, rangeOf } from '../editor/positions.js';
import type { Subject } from './subject.js';

// The field of a comment that is being written names its passage, so the words can go to no other.

/** How the fields of all comments and replies on a text begin. */
export const fieldsOf = ({ key }: Subject): string => `comment/${JSON.stringify(key)}/`;

const prefixOf = (subject: Subject): string => `${fieldsOf(subject)}passage/`;

export const fieldOn = (subject: Subject, from: number, to: number): string =>
  prefixOf(subject) + JSON.stringify([subject.text.get().slice(from, to), ...anchorsOf(subject.root, from, to)]);

/** The comments on a text that were begun in some of these fields. `passage` is gone once it is deleted. */
export function begunOn(subject: Subject, fields: Iterable<string | undefined>) {
  const prefix = prefixOf(subject);
  return [...new Set(fields)].flatMap((field) => {
    if (!field?.startsWith(prefix)) return [];
    const [quote, start, end] = JSON.parse(field.slice(prefix.length));
    return { field, quote: String(quote), passage: rangeOf(subject.root, [start, end]) };
  });
}
