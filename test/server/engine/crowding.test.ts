import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { encodeAwareness } from '../../../server/engine/admission/awareness.js';
import { rawStock, stockFrame, updateOf } from '../../support/stock.js';
import { callAs, revisionOf, synced } from '../../support/wire.js';
import { startWorld, type WorldOptions } from '../../support/world.js';

// One member's small requests must not cost the others their room, or the server its memory.

async function crowd(limits: WorldOptions['limits'] = {}) {
  const world = await startWorld({ limits });
  await world.create(['owner', 'ann', 'viewer']);
  return world;
}

const over = (limit: string) => ({ code: 'too_large', detail: expect.stringContaining(`(${limit})`) });
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

async function untilFull(request: (count: number) => ReturnType<typeof callAs>) {
  for (let count = 0; ; count++) {
    const { status, body } = await request(count);
    if (status !== 200) return expect(body).toMatchObject(over('partitionBytes'));
  }
}

describe('a full partition', () => {
  test('keeps its spare room from operations that only add', async () => {
    const world = await crowd({ partitionBytes: 5000 });
    await callAs(world, 'ann', 'value.set', { name: 'status', value: 'open' });
    await untilFull(() => callAs(world, 'ann', 'list.push', { name: 'log', items: ['x'.repeat(100)] }));
    expect((await callAs(world, 'ann', 'value.set', { name: 'status', value: 'x'.repeat(200) })).status).toBe(200);
  });

  test('takes a deletion by an operation, however far over the limit it is', async () => {
    const limits = { partitionBytes: 50_000 };
    const world = await crowd(limits);
    for (const name of ['old', 'new']) await callAs(world, 'ann', 'list.push', { name, items: ['x'.repeat(20_000)] });
    limits.partitionBytes = 5000;
    await world.restart();
    expect((await callAs(world, 'ann', 'list.clear', { name: 'old' })).status).toBe(200);
  });

  test("does not stop claims when it is the ledger, filled with a viewer's messages", async () => {
    const world = await crowd({ partitionBytes: 5000 });
    await untilFull(() => callAs(world, 'viewer', 'message.send', { everyone: true, content: 'x' }));
    expect((await callAs(world, 'ann', 'claim.take', { name: 'x'.repeat(100) })).status).toBe(200);
  });

  test('never keeps an owner from demoting and removing the member who filled it', async () => {
    const world = await crowd({ partitionBytes: 5000 });
    await untilFull((count) => callAs(world, 'ann', 'checkpoint.create', { name: `at ${count}` }));
    for (const role of ['viewer', 'editor', 'viewer', 'editor', 'viewer'])
      for (const name of ['ann', 'viewer'])
        expect((await callAs(world, 'owner', 'member.setRole', { name, role })).status).toBe(200);
    expect((await callAs(world, 'owner', 'member.remove', { name: 'ann' })).status).toBe(200);
  });
});

describe('a request that multiplies', () => {
  test('the answers of a batch are limited together, and then none of it is done', async () => {
    const world = await crowd({ frameBytes: 10_000 });
    await callAs(world, 'ann', 'text.append', { name: 'notes', text: 'x'.repeat(3000) });
    const batch = (reads: number) =>
      callAs(world, 'ann', 'workspace.batch', {
        steps: [
          { operation: 'counter.add', input: { name: 'n' } },
          ...Array(reads).fill({ operation: 'text.get', input: { name: 'notes' } }),
        ],
      });
    expect((await batch(3)).status).toBe(200);
    expect((await batch(4)).body).toMatchObject(over('frameBytes'));
    expect((await world.workspace.read()).counters.n).toBe(1);
  });

  test('a batch stops at the step that has copied more than a partition holds', async () => {
    const world = await crowd({ partitionBytes: 20_000 });
    await world.workspace.importMarkdown(`## Intro\n\n${'x'.repeat(3000)}\n`);
    const send = (event: string) => ({ operation: 'section.send', input: { section: 'intro', event } });
    const steps = Array.from({ length: 500 }, () => [send('submit'), send('request_changes')]).flat();
    const { body } = await callAs(world, 'ann', 'workspace.batch', { steps });
    expect(body).toMatchObject(over('partitionBytes'));
    expect(body.details.step).toBeLessThan(14);
  });

  test('the copies of a message are limited together', async () => {
    const world = await crowd({ partitionBytes: 10_000 });
    const send = (to: string[]) => callAs(world, 'viewer', 'message.send', { to, content: 'x'.repeat(4000) });
    expect((await send(['ann', 'owner'])).body).toMatchObject(over('partitionBytes'));
    expect((await send(['ann'])).status).toBe(200);
  });
});

describe('JSON that is nested too deeply to be written out again', () => {
  test('is refused as presence, which the others can still list', async () => {
    const world = await crowd();
    const viewer = await rawStock(world, 'viewer');
    const state = `{"presence":{"mood":${nested(20_000)}}}`;
    viewer.send(stockFrame.awareness(encodeAwareness([{ client: 7, clock: 1, state }])));
    expect(await viewer.closed()).toEqual({ code: 4413, reason: expect.stringContaining('(valueDepth)') });
    expect((await callAs(world, 'ann', 'presence.list')).status).toBe(200);
  });

  test("is refused as stored text, where a viewer's own partition could fail every snapshot", async () => {
    const world = await crowd();
    const [viewer, doc] = [await rawStock(world, 'viewer', 'private/viewer'), new Y.Doc()];
    const push = (item: string) =>
      viewer.send(stockFrame.update(updateOf(doc, () => doc.getArray('list:l').push([item]))));
    for (const item of [nested(64), `Not JSON: ${nested(100)}`]) push(item);
    await synced(viewer);
    push(` ${nested(20_000)}`);
    expect(await viewer.closed()).toEqual({ code: 4413, reason: expect.stringContaining('(valueDepth)') });
    expect((await world.workspace.snapshot()).files.has('partitions/private/viewer.json')).toBe(true);
  });

  test('is refused as a body before it is parsed, and brackets in strings do not count', async () => {
    const world = await crowd();
    const before = await revisionOf(world);
    const unclosed = Buffer.from(`{"name":"v","value":${'['.repeat(1000)}`);
    expect((await callAs(world, 'ann', 'value.set', unclosed)).body).toMatchObject(over('valueDepth'));
    expect(await revisionOf(world)).toBe(before);
    const value = ['\\', `"${'['.repeat(1000)}`, JSON.parse(nested(63))];
    expect((await callAs(world, 'ann', 'value.set', { name: 'v', value })).status).toBe(200);
  });
});
