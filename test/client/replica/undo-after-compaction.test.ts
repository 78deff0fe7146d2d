import { expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Replica } from '../../../client/index.js';
import { churn, compactionsIn, itemsIn, smallWorld, watch } from '../../support/compaction.js';
import { settle } from '../../support/world.js';

const textIn = (doc: Y.Doc) => doc.getText('text:notes');
const pageIn = (doc: Y.Doc) => doc.getXmlFragment('page');

/** Leaves more tombstones in the text and the page than a compaction spares, and has them compacted. */
async function wearOut(me: Replica) {
  const { doc } = me.shared;
  for (let round = 0; round < 150; round++) {
    textIn(doc).insert(0, 'x');
    pageIn(doc).insert(0, [new Y.XmlElement('hr')]);
    textIn(doc).delete(0, 1);
    pageIn(doc).delete(0, 1);
  }
  await churn(me, 200);
}

test("an editor's undo brings back characters that compactions have collected, in their places", async () => {
  const { world, ann, bob } = await smallWorld();
  const [text, heard] = [textIn(bob.shared.doc), watch(ann, bob)];
  text.insert(0, 'Tides rise very slowly. Boats wait.');
  const undo = new Y.UndoManager(text, { captureTimeout: 0 });
  text.delete('Tides rise '.length, 'very '.length);
  text.delete('Tides rise'.length, ' slowly'.length);
  text.delete(0, 'Tides '.length);
  await settle(bob, ann);
  await wearOut(ann);
  await ann.shared.text('notes').replace('wait', 'leave');
  await wearOut(ann);
  await settle(ann, bob);
  expect(compactionsIn(world).length).toBeGreaterThan(1);
  expect(itemsIn(bob.shared.doc)).toBeLessThan(300);

  while (undo.canUndo()) undo.undo();
  await settle(bob, ann);
  for (const one of [ann, bob, await world.join('cy')])
    expect(one.shared.text('notes').get()).toBe('Tides rise very slowly. Boats leave.');
  expect(heard).toEqual([]);
});

test.each([1, 2, 3, 4])('undo and redo go through the states that the editor had (seed %i)', async (seed) => {
  const { world, ann, bob } = await smallWorld();
  const { doc } = bob.shared;
  const heard = watch(ann, bob);
  let state = seed;
  const below = (bound: number) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
  const shown = (copy: Y.Doc) => [textIn(copy).toString(), pageIn(copy).toString()];
  const undo = new Y.UndoManager([textIn(doc), pageIn(doc)], { captureTimeout: 0 });
  const type = (text: Y.Text, step: number) =>
    text.length > 3 && below(2)
      ? text.delete(below(text.length - 3), 3)
      : text.insert(below(text.length + 1), `(${step})`);
  const edit = (step: number) => {
    const page = pageIn(doc);
    const [kind, at] = [below(8), below(page.length || 1)];
    const paragraph = page.get(at) as Y.XmlElement | undefined;
    if (kind < 3) type(textIn(doc), step);
    else if (kind === 3 || !paragraph) {
      const added = new Y.XmlElement('p');
      added.insert(0, [new Y.XmlText(`Paragraph ${step}`)]);
      page.insert(at, [added]);
    } else if (kind === 4) page.delete(at, 1);
    else if (kind === 5) paragraph.setAttribute('class', `${step}`);
    else type(paragraph.get(0) as Y.XmlText, step);
  };
  const compact = async () => {
    await settle(bob, ann);
    await wearOut(ann);
    await settle(ann, bob);
    expect(shown(ann.shared.doc)).toEqual(shown(doc));
  };

  const states = [shown(doc)];
  for (let step = 1; step <= 60; step++) {
    edit(step);
    states.push(shown(doc));
    if (step % 30 === 0) await compact();
  }
  for (const [way, expected] of [
    ['undo', states.toReversed()],
    ['redo', states],
  ] as const) {
    for (const [step, next] of expected.slice(1).entries()) {
      undo[way]();
      expect(shown(doc)).toEqual(next);
      if (step % 25 === 24) await compact();
    }
  }
  await settle(bob, ann);
  expect(shown((await world.join('cy')).shared.doc)).toEqual(states.at(-1));
  expect(heard).toEqual([]);
});
