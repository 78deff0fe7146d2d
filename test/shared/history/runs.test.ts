import fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinRun } from '../../../shared/history/entries.js';
import type { HistoryEntry } from '../../../shared/protocol/operations/history.js';

type Edit = { index: number; before: string; after: string };

const applied = (text: string, { index, before, after }: Edit) => {
  expect(text.slice(index, index + before.length)).toBe(before);
  return text.slice(0, index) + after + text.slice(index + before.length);
};

const typed = (edit: Edit): HistoryEntry => ({
  revision: 1,
  time: 0,
  author: 'ann',
  operation: null,
  partition: 'shared',
  kind: 'text',
  name: 'notes',
  edits: [edit],
});

test('two edits that are joined do together what they did one after the other', () => {
  const splice = fc.tuple(fc.nat(6), fc.nat(4), fc.string({ maxLength: 3 }));
  const editOf = (text: string, [at, count, after]: [number, number, string]) => {
    const index = Math.min(at, text.length);
    return { index, before: text.slice(index, index + count), after };
  };
  let joins = 0;
  for (const [one, two] of fc.sample(fc.tuple(splice, splice), { seed: 1, numRuns: 1000 })) {
    const first = editOf('abcdefgh', one);
    const between = applied('abcdefgh', first);
    const second = editOf(between, two);
    const joined = joinRun(typed(first), typed(second));
    if (joined?.kind !== 'text' || !joined.edits[0]) continue;
    expect(applied('abcdefgh', joined.edits[0])).toBe(applied(between, second));
    joins++;
  }
  expect(joins).toBeGreaterThan(200);
});
