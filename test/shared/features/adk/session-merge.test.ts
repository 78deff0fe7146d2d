import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeValue, type Slot } from '../../../../shared/features/adk/merge.js';

const PLAIN = { counter: false, list: false, whole: false };

test.each<[string, Slot, Slot, Slot, Slot, number, Partial<typeof PLAIN>?]>([
  ['a removal and an addition', [1, 2], [2], [1, 2, 3], [2, 3], 0],
  ['a sliding window', [1, 2, 3], [2, 3, 4], [2, 3, 5], [2, 3, 4, 5], 0],
  ['edits of one item', [{ a: 1 }], [{ a: 1, b: 2 }], [{ a: 1, c: 3 }], [{ a: 1, b: 2, c: 3 }], 0],
  ['two new lists in place of one', [1, 2], [3], [4, 5, 6], [4, 5, 6], 1],
  ['equal additions', [], ['x'], ['x'], ['x'], 1],
  ['equal additions to a declared list', [], ['x'], ['x'], ['x', 'x'], 0, { list: true }],
  ['counters in a dict', { a: 1 }, { a: 3, b: 1 }, { a: 0, b: 1 }, { a: 2, b: 2 }, 0, { counter: true }],
  ['a whole value', { x: 0, y: 0 }, { x: 1, y: 0 }, { x: 0, y: 1 }, { x: 0, y: 1 }, 1, { whole: true }],
  ['a deletion and an edit', { a: 'x' }, { a: 'y' }, {}, {}, 1],
  ['one string twice', 'a', 'b', 'b', 'b', 0],
  ['a value that was not changed', 'a', 'b', 'a', 'b', 0],
])('merging %s', (_name, base, current, proposed, value, clashes, rule) => {
  const merged = mergeValue(base, current, proposed, { ...PLAIN, ...rule });
  expect([merged.value, merged.clashes.length]).toEqual([value, clashes]);
});

test('whatever two writers add to a declared list is kept, each in its order', () => {
  const items = fc.array(fc.integer({ min: 0, max: 2 }), { maxLength: 8 });
  const property = fc.property(items, items, items, (base, one, two) => {
    const merged = mergeValue(base, [...base, ...one], [...base, ...two], { ...PLAIN, list: true });
    expect(merged).toEqual({ value: [...base, ...one, ...two], clashes: [] });
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
