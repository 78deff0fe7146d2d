import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { ChangeReader } from '../../../server/history/change-reader.js';
import { atOnce } from '../../../shared/base/slices.js';

/** A text, and a reader of each of its transactions on a copy. */
function withReader() {
  const [doc, copy] = [new Y.Doc(), new Y.Doc()];
  const reader = new ChangeReader('shared', copy);
  const told = { text: '' };
  doc.on('update', (update) => {
    for (const difference of atOnce(reader.read(update))) {
      for (const { index, before, after } of difference.kind === 'text' ? difference.edits.toReversed() : []) {
        expect(told.text.slice(index, index + before.length)).toBe(before);
        told.text = told.text.slice(0, index) + after + told.text.slice(index + before.length);
      }
    }
  });
  return { doc, copy, text: doc.getText('text:t'), told };
}

test('the edits that history lists rebuild a long text, wherever they fall', () => {
  const { doc, text, told } = withReader();
  const edit = fc.tuple(fc.nat(), fc.oneof({ arbitrary: fc.nat(2), weight: 100 }, fc.nat(200)), fc.string());
  for (const edits of fc.sample(fc.array(edit, { minLength: 1, maxLength: 3 }), { seed: 5, numRuns: 1500 })) {
    doc.transact(() => {
      for (const [place, remove, insert] of edits) {
        const index = place % 3 ? place % (text.length + 1) : text.length;
        text.delete(index, Math.min(remove, text.length - index));
        text.insert(index, insert);
      }
    });
    expect(told.text).toBe(text.toString());
  }
});

test('listing an edit does not walk the whole text', () => {
  const { copy, text } = withReader();
  for (let edits = 0; edits < 2000; edits++) text.insert(0, 'x');
  let visits = 0;
  for (let item = copy.get('text:t')._start; item; ) {
    let { right } = item;
    const next: Y.Item | null = right;
    const get = () => {
      visits++;
      return right;
    };
    Object.defineProperty(item, 'right', { get, set: (value) => (right = value) });
    item = next;
  }
  text.insert(1500, 'y');
  expect(visits).toBeLessThan(1000);
});
