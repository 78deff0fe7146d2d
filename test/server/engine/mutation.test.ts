import * as decoding from 'lib0/decoding';
import * as prng from 'lib0/prng';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { rawStock, stockFrame, until } from '../../support/stock.js';
import { synced } from '../../support/wire.js';
import { startWorld } from '../../support/world.js';

/** Text with marks, a nested type, plain values and deletions, under one client id. */
function richUpdate(client: number) {
  const doc = new Y.Doc();
  doc.clientID = client;
  const text = doc.getText('text:notes');
  text.insert(0, 'Tides rise', { bold: true });
  text.insert(3, '--');
  text.delete(1, 3);
  doc.getMap('m').set('list', Y.Array.from([1, 'two', { three: 3 }]));
  return Y.encodeStateAsUpdate(doc);
}

/** The document that a socket's sync frames add up to. */
function heardBy({ frames }: { frames: Buffer[] }) {
  const doc = new Y.Doc();
  for (const frame of frames.filter(([type, step]) => type === 0 && step !== 0)) {
    Y.applyUpdate(doc, decoding.readVarUint8Array(decoding.createDecoder(frame.subarray(2))));
  }
  return { clocks: Y.decodeStateVector(Y.encodeStateVector(doc)), waiting: doc.store.pendingStructs };
}

test('updates with a changed byte are taken or refused whole: readers stay, and a restart loads what they saw', async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const bob = await synced(await rawStock(world, 'bob'));
  const random = prng.create(7);
  const outcomes = new Set<number | 'stayed'>();
  for (let round = 0; round < 200; round++) {
    const update = richUpdate(1000 + round);
    update[prng.uint32(random, 0, update.length - 1)] = prng.uint32(random, 0, prng.bool(random) ? 12 : 255);
    const ann = await rawStock(world, 'ann');
    ann.send(stockFrame.update(update));
    ann.send(stockFrame.step1());
    await until(() => ann.ws.readyState !== ann.ws.OPEN || ann.frames.some((frame) => frame[1] === 1));
    outcomes.add(ann.ws.readyState === ann.ws.OPEN ? 'stayed' : (await ann.closed()).code);
    ann.ws.terminate();
  }
  const seen = heardBy({ frames: (await synced(bob)).frames.slice(0, -1) });
  await world.restart();

  expect(outcomes).toEqual(new Set(['stayed', 4400]));
  expect(heardBy(await synced(await rawStock(world, 'bob')))).toEqual({ ...seen, waiting: null });
  expect(world.logs.filter((line) => JSON.parse(line).level >= 40)).toEqual([]);
});
