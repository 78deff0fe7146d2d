import { expect } from 'vitest';
import type { TextEdit } from '../../shared/merge/diff.js';
import type { TextFormat } from '../../shared/merge/format.js';
import { mergeText } from '../../shared/merge/merge.js';

export function apply(text: string, edits: TextEdit[]): string {
  let result = '';
  let position = 0;
  for (const [i, { index, remove, insert }] of edits.entries()) {
    expect(i === 0 || index > position).toBe(true);
    expect([text.slice(position, index), insert].every((part) => part.isWellFormed())).toBe(true);
    result += text.slice(position, index) + insert;
    position = index + remove;
  }
  return result + text.slice(position);
}

/** The merged text and the conflicts, each of which must stand at the place given for it. */
export function merge(base: string, current: string, proposed: string, format?: TextFormat) {
  const { edits, conflicts, places } = mergeText(base, current, proposed, format);
  const text = apply(current, edits);
  expect(places.map(({ from, to }) => text.slice(from, to))).toEqual(conflicts.map((conflict) => conflict.current));
  return { text, conflicts };
}
