import { expect, test } from 'vitest';
import { churn, compactionsIn, itemsIn, watch } from '../../support/compaction.js';
import { joinStock } from '../../support/stock.js';
import { settle } from '../../support/world.js';
import { nodesWith } from './nodes.js';

const limits = { partitionItems: 1000 };

test('writers on three nodes, one of them offline, lose nothing while any node compacts', async () => {
  const { a, b, c } = await nodesWith(['ann', 'bob', 'cy'], { limits });
  const [ann, bob] = [await a.join('ann'), await b.join('bob')];
  const { replica: cy, offline, online } = await c.joinThroughRelay('cy');
  const heard = watch(ann, bob, cy);
  ann.shared.text('notes').append('Tides rise.');
  await settle(ann, bob, cy);
  const { revision } = await ann.checkpoint('start');
  await offline();
  cy.shared.text('notes').splice(0, 'Tides'.length, 'Seas');
  cy.shared.counter('steps').add(7);

  await Promise.all([churn(ann, 800, 50), churn(bob, 800, 50)]);
  await online();
  await settle(ann, bob, cy);

  expect([a, b].flatMap(compactionsIn).length).toBeGreaterThan(2);
  expect(heard).toEqual([]);
  await c.restart();
  for (const me of [ann, bob, cy, await c.join('ann')]) {
    expect(me.shared.toJSON()).toMatchObject({ counters: { steps: 1607 }, texts: { notes: 'Seas rise.' } });
    expect(itemsIn(me.shared.doc)).toBeLessThan(1000);
  }
  await c.workspace.revert('bob', revision);
  expect((await b.workspace.read()).counters.steps).toBe(807);
});

test("a stock client on one node is left alone by another's writers until the partition is full", async () => {
  const { a, b } = await nodesWith(['ann', 'viewer'], { limits });
  const ann = await a.join('ann');
  await churn(ann, 1);
  const reader = await joinStock(b, 'viewer');
  await churn(ann, 400);
  expect(compactionsIn(a)).toEqual([]);
  await churn(ann, 400);
  expect(await reader.closed()).toMatchObject({ code: 4409, reason: expect.stringContaining('compacted') });
  expect((await b.workspace.read()).counters.steps).toBe(801);
});
