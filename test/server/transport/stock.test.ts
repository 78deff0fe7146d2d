import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { encodeAwareness } from '../../../server/engine/admission/awareness.js';
import { HEARTBEAT_MS } from '../../../shared/protocol/messages.js';
import { joinStock, rawSocket, rawStock, stockClient, stockFrame, until } from '../../support/stock.js';
import { crossed, notesIn, revisionOf, serverClock, synced } from '../../support/wire.js';
import { startWorld, type WorldOptions } from '../../support/world.js';

async function team(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['ann', 'bob', 'viewer'], {
    teams: { desk: ['ann', 'viewer'] },
    state: { texts: { notes: 'Tides' } },
  });
  return world;
}

const announce = (client: number, clock: number, state: unknown) =>
  stockFrame.awareness(encodeAwareness([{ client, clock, state: JSON.stringify(state) }]));

describe('syncing', () => {
  test.each(['shared', 'team/desk', 'private/ann'])(
    'a stock client and a replica edit %s together',
    async (partition) => {
      const world = await team();
      const [stock, replica] = [await joinStock(world, 'ann', partition), await world.join('ann')];
      const draft = replica.partition(partition).text('draft');
      stock.text('draft').insert(0, 'Boats');
      await replica.waitFor(() => draft.get() === 'Boats');
      draft.append(' wait');
      await until(() => stock.text('draft').length > 5);
      expect(stock.text('draft').toString()).toBe('Boats wait');
    },
  );

  test('offline edits, in roots that Coslate does not know too, land after a restart', async () => {
    const world = await team();
    const ann = await joinStock(world, 'ann');
    await world.stop();
    expect((await ann.closed()).code).toBe(1013);
    ann.text().delete(0, 1);
    ann.doc.getXmlFragment('prose').push([new Y.XmlElement('p')]);
    await world.restart();
    await until(async () => (await notesIn(world)) === 'ides');
    expect((await joinStock(world, 'bob')).doc.getXmlFragment('prose').toString()).toBe('<p></p>');
  });

  test("a viewer that syncs again, repeating everyone's deletions, writes nothing and stays", async () => {
    const world = await team();
    const [ann, viewer] = [await joinStock(world, 'ann'), await joinStock(world, 'viewer')];
    ann.text().delete(0, 2);
    await until(() => viewer.text().length === 3);
    const before = await revisionOf(world);
    const again = await synced(await rawStock(world, 'viewer'));
    again.send(stockFrame.step2(Y.encodeStateAsUpdate(viewer.doc)));
    await synced(again);
    expect(await revisionOf(world)).toBe(before);
  });

  test('a viewer writes its own private partition', async () => {
    const world = await team();
    (await joinStock(world, 'viewer', 'private/viewer')).text().insert(0, 'mine');
    await expect.poll(() => notesIn(world, 'private/viewer')).toBe('mine');
  });

  test('a quiet client hears an empty awareness message, and one that never answers is cut', async () => {
    const clock = serverClock();
    const world = await team();
    const [quiet, dead] = [await synced(await rawStock(world, 'ann')), await synced(await rawStock(world, 'bob'))];
    dead.ws.pause();
    for (let beat = 0; beat < 6; beat++) {
      clock.advance(HEARTBEAT_MS);
      await synced(quiet);
    }
    expect(quiet.frames.filter((frame) => frame.equals(Uint8Array.of(1, 1, 0)))).toHaveLength(6);
    dead.ws.resume();
    expect((await dead.closed()).code).toBe(1006);
  });
});

describe('close codes', () => {
  test.each([
    ['viewer', 'shared', 'online'],
    ['viewer', 'shared', 'offline'],
    ['viewer', 'team/desk', 'online'],
    ['ann', 'ledger', 'online'],
  ])('%s editing %s %s changes nothing and is closed with 4403', async (member, partition, when) => {
    const world = await team();
    const client = await joinStock(world, member, partition);
    const before = await revisionOf(world);
    if (when === 'offline') client.provider.disconnect();
    if (client.text().length > 0 && when === 'offline') client.text().delete(0, 1);
    else client.text().insert(0, 'x');
    client.provider.connect();
    expect((await client.closed()).code).toBe(4403);
    expect(client.provider.shouldConnect).toBe(false);
    expect(await revisionOf(world)).toBe(before);
  });

  test.each([
    [4400, 'shared', { workspace: '.hidden' }],
    [4401, 'shared', { token: 'wrong' }],
    [4401, 'shared', { token: '' }],
    [4401, 'shared', { token: 'test-admin-key' }],
    [4403, 'private/bob', {}],
    [4403, '@directory', {}],
    [4404, 'shared', { workspace: 'JOB' }],
    [4409, 'shared', { epoch: 'earlier' }],
  ])('%i for %s with %j, after one attempt and with no data', async (code, partition, options) => {
    const client = stockClient(await team(), 'ann', partition, options);
    expect((await client.closed()).code).toBe(code);
    expect([client.provider.shouldConnect, client.doc.store.clients.size]).toEqual([false, 0]);
  });

  test.each(['/', '/sync/job', '/sync/job/', '/replica/job'])('4400 for the address %s', async (path) => {
    expect((await (await rawSocket(await team(), path)).closed()).code).toBe(4400);
  });

  test('4404 when the workspace is deleted under a client that named its epoch', async () => {
    const world = await team();
    const { epoch } = await world.workspace.call('workspace.head', {});
    const ann = await joinStock(world, 'ann', 'shared', { epoch });
    await world.admin.deleteWorkspace('job');
    expect((await ann.closed()).code).toBe(4404);
  });

  test("an old copy's deletions never fall on what a replica wrote to a team that was made again", async () => {
    const world = await team();
    const [ann, old] = [await world.join('ann'), await joinStock(world, 'ann', 'team/desk')];
    const notes = () => ann.team('desk').text('notes');
    notes().append('old text');
    notes().splice(0, 4, '');
    await until(() => old.text().toString() === 'text');
    old.provider.disconnect();
    await world.workspace.teams.delete('desk');
    await world.workspace.teams.add('desk', ['ann', 'viewer']);
    await ann.refresh();
    notes().append('brand new words');
    await ann.saved();
    const fresh = await joinStock(world, 'viewer', 'team/desk');
    await world.restart();

    old.provider.connect();
    await until(() => old.provider.synced || old.closes.length > 0);
    expect(old.closes).toMatchObject([{ code: 4409 }]);
    notes().append('!');
    await until(() => fresh.text().toString() === 'brand new words!');
    expect(fresh.closes.filter(({ code }) => code >= 4400)).toEqual([]);
  });

  test('4409 for an old copy of a team that was deleted and made again', async () => {
    const world = await team();
    const ann = await joinStock(world, 'ann', 'team/desk');
    ann.text().insert(0, 'old');
    await until(() => notesIn(world, 'team/desk'));
    await world.workspace.teams.delete('desk');
    expect((await ann.closed()).code).toBe(4403);
    await world.workspace.teams.add('desk', ['ann']);
    expect((await stockClient(world, 'ann', 'team/desk', { doc: ann.doc }).closed()).code).toBe(4409);
    expect(await notesIn(world, 'team/desk')).toBeUndefined();
  });
});

describe('awareness', () => {
  test('it reaches present and later clients of one partition, ends with the socket and is never stored', async () => {
    const world = await team();
    const [ann, bob] = [await joinStock(world, 'ann'), await joinStock(world, 'bob')];
    const elsewhere = await synced(await rawStock(world, 'ann', 'team/desk'));
    const before = await revisionOf(world);
    ann.awareness.setLocalState({ cursor: 3 });
    const seenBy = (client: typeof ann) => client.awareness.getStates().get(ann.doc.clientID);
    await until(() => seenBy(bob)?.cursor === 3);
    const viewer = await joinStock(world, 'viewer');
    await until(() => seenBy(viewer)?.cursor === 3);

    ann.provider.shouldConnect = false;
    ann.provider.ws?.close();
    await until(() => !seenBy(bob) && !seenBy(viewer));
    expect((await synced(elsewhere)).heard()).not.toContain('cursor');
    expect(await revisionOf(world)).toBe(before);
  });

  test('a client that reconnects is seen again without changing its state', async () => {
    const world = await team();
    const [ann, bob] = [await joinStock(world, 'ann'), await joinStock(world, 'bob')];
    ann.awareness.setLocalState({ cursor: 3 });
    const seen = () => bob.awareness.getStates().get(ann.doc.clientID);
    await until(() => seen()?.cursor);
    // Without its own renewals, only the server can bring it back.
    clearInterval(ann.awareness._checkInterval);
    ann.provider.ws?.close();
    await until(() => !seen());
    expect(await until(seen)).toEqual({ cursor: 3 });
  }, 8000);

  test("nobody changes or removes another member's state", async () => {
    const world = await team();
    const [ann, bob] = [await rawStock(world, 'ann'), await rawStock(world, 'bob')];
    ann.send(announce(7, 1, 'genuine'));
    await synced(ann);
    bob.send(announce(7, 9, 'forged'));
    bob.send(announce(7, 10, null));
    await synced(bob);
    const heard = (await synced(await rawStock(world, 'viewer'))).heard();
    expect([heard.includes('genuine'), heard.includes('forged')]).toEqual([true, false]);
  });

  test('nobody appears under the client id of an author who is away', async () => {
    const world = await team();
    const ann = await joinStock(world, 'ann');
    ann.text().insert(0, 'x');
    await until(async () => (await notesIn(world)) === 'xTides');
    ann.provider.destroy();
    await world.restart();
    const bob = await rawStock(world, 'bob');
    bob.send(announce(ann.doc.clientID, 99, 'forged'));
    await synced(bob);
    expect((await synced(await rawStock(world, 'viewer'))).heard()).not.toContain('forged');
  });

  test('a late echo of a client that has left neither brings it back nor takes its id', async () => {
    const world = await team();
    const [ann, bob] = [await rawStock(world, 'ann'), await synced(await rawStock(world, 'bob'))];
    ann.send(announce(7, 1, 'ghost'));
    await synced(ann);
    ann.ws.close();
    await until(() => bob.heard().includes('null'));
    bob.send(announce(7, 1, 'ghost'));
    await synced(bob);
    expect((await synced(await rawStock(world, 'viewer'))).heard()).not.toContain('ghost');

    const doc = new Y.Doc();
    doc.clientID = 7;
    (await joinStock(world, 'ann', 'shared', { doc })).text().insert(0, 'x');
    await expect.poll(() => notesIn(world)).toBe('xTides');
  });

  test.each([
    ['awarenessBytes', [announce(1, 1, 'x'.repeat(200))]],
    ['awarenessClients', [1, 2, 3].map((client) => announce(client, 1, 'here'))],
  ])('%s closes the sender with 4413', async (limit, frames) => {
    const ann = await rawStock(await team({ limits: { awarenessBytes: 100, awarenessClients: 2 } }), 'ann');
    await crossed(ann);
    for (const frame of frames) ann.send(frame);
    expect(await ann.closed()).toEqual({ code: 4413, reason: expect.stringContaining(limit) });
  });
});
