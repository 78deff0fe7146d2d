import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { HEARTBEAT_MS } from '../../../shared/protocol/messages.js';
import { callAs as clientAs } from '../../support/http-caller.js';
import { rawStock, stockFrame, until, updateOf } from '../../support/stock.js';
import { callAs, notesIn, serverClock, synced } from '../../support/wire.js';
import { startWorld, WORKSPACE, type World, type WorldOptions } from '../../support/world.js';

async function pair(limits: WorldOptions['limits']) {
  const world = await startWorld({ limits });
  await world.create(['ann', 'bob']);
  return world;
}

const send = (world: World, path: string, body: object) =>
  fetch(`${world.url}/${path}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${world.tokens.ann}`, 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });

describe('over HTTP', () => {
  test('a member over requestsPerSecond is told when to return, and nobody else notices', async () => {
    const clock = serverClock();
    const world = await pair({ requestsPerSecond: 3 });
    const add = async (member: string) => (await callAs(world, member, 'counter.add', { name: 'n' })).status;
    expect([await add('ann'), await add('ann'), await add('ann'), await add('ann')]).toEqual([200, 200, 200, 503]);

    for (const path of [`v1/workspaces/${WORKSPACE}/member.self`, 'mcp']) {
      const response = await send(world, path, {});
      expect(response.headers.get('retry-after')).toBe('1');
      const detail = expect.stringContaining('(requestsPerSecond)');
      expect(await response.json()).toMatchObject({ code: 'unavailable', retryable: true, detail });
    }
    expect(await add('bob')).toBe(200);
    for (let count = 0; count < 5; count++) expect((await world.workspace.read()).counters.n).toBe(4);
    clock.advance(334);
    expect([await add('ann'), await add('ann')]).toEqual([200, 503]);
  });

  test('a request larger than bytesPerSecond is taken, and the next waits until it is paid off', async () => {
    const clock = serverClock();
    const world = await pair({ bytesPerSecond: 1000 });
    const append = () =>
      send(world, `v1/workspaces/${WORKSPACE}/text.append`, { name: 'notes', text: 'x'.repeat(5500) });
    expect((await append()).status).toBe(200);
    const refused = await append();
    expect([refused.headers.get('retry-after'), await refused.text()]).toEqual([
      '5',
      expect.stringContaining('(bytesPerSecond)'),
    ]);
    clock.advance(5000);
    expect((await append()).status).toBe(200);
  });

  test('our client waits as it is told, so a burst lands whole and once', async () => {
    const world = await pair({ requestsPerSecond: 4 });
    const ann = clientAs(world, 'ann');
    await Promise.all(Array.from({ length: 8 }, () => ann('counter.add', { name: 'n' })));
    expect((await world.workspace.read()).counters.n).toBe(8);
  });
});

describe('on a socket', () => {
  const typing =
    (doc = new Y.Doc()) =>
    (text: string) =>
      stockFrame.update(updateOf(doc, () => doc.getText('text:notes').insert(0, text)));

  test('a member over a rate is not read for minutes, is not taken for dead, and loses nothing', async () => {
    const clock = serverClock();
    const world = await pair({ bytesPerSecond: 100 });
    const [ann, bob] = [await rawStock(world, 'ann'), await rawStock(world, 'bob')];
    const typed = typing();
    ann.send(typed('a'.repeat(15_000)));
    await until(async () => (await notesIn(world))?.length === 15_000);
    ann.send(typed('b'));

    for (let beat = 0; beat < 9; beat++) {
      clock.advance(HEARTBEAT_MS);
      await synced(bob);
    }
    expect([(await notesIn(world))?.length, ann.ws.readyState]).toEqual([15_000, ann.ws.OPEN]);
    clock.advance(2 * HEARTBEAT_MS);
    await synced(ann);
    expect(await notesIn(world)).toHaveLength(15_001);
  });

  test('connecting again does not shorten the wait', async () => {
    const clock = serverClock();
    const world = await pair({ updatesPerSecond: 2 });
    const first = await rawStock(world, 'ann');
    const typed = typing();
    for (const letter of 'ab') first.send(typed(letter));
    await until(async () => (await notesIn(world)) === 'ba');
    const second = await rawStock(world, 'ann');
    second.send(typed('c'));
    await synced(await rawStock(world, 'bob'));
    expect(await notesIn(world)).toBe('ba');
    clock.advance(1000);
    await until(async () => (await notesIn(world)) === 'cba');
  });
});
