import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { joinStock, rawStock, stockFrame, until, updateOf } from '../../support/stock.js';
import { callAs, notesIn, synced } from '../../support/wire.js';
import { startWorld } from '../../support/world.js';

async function team() {
  const world = await startWorld();
  await world.create(['ann', 'bob', 'cat', 'viewer']);
  return world;
}

describe('two stock clients under one client id', () => {
  const twin = () => Object.assign(new Y.Doc(), { clientID: 7 });
  const writing = (change: (doc: Y.Doc) => void, doc = twin()) => stockFrame.update(updateOf(doc, () => change(doc)));
  const typed = (text: string) => writing((doc) => doc.getText('text:notes').insert(0, text));
  const CLOSED = { code: 4409, reason: expect.stringContaining('client id 7') };

  test.each([
    ['as long', typed('other')],
    ['shorter', typed('no')],
    ['longer', typed('other words')],
    ['the same words elsewhere', writing((doc) => doc.getText('text:else').insert(0, 'first'))],
    ['a value', writing((doc) => doc.getMap('m').set('k', 1))],
  ])('the later one is closed when it writes %s', async (_, frame) => {
    const world = await team();
    const [first, later] = [await rawStock(world, 'ann'), await rawStock(world, 'ann')];
    first.send(typed('first'));
    await synced(first);
    later.send(frame);
    expect(await later.closed()).toEqual(CLOSED);
    expect([await notesIn(world), (await synced(first)).ws.readyState]).toEqual(['first', first.ws.OPEN]);
  });

  test('one is closed when both arrive for the same commit', async () => {
    const world = await team();
    const sockets = [await synced(await rawStock(world, 'ann')), await synced(await rawStock(world, 'ann'))];
    for (const [index, socket] of sockets.entries()) socket.send(typed(`text${index}`));
    const closed = await Promise.race(sockets.map(async (socket, index) => ({ index, why: await socket.closed() })));
    expect([closed.why, await notesIn(world)]).toEqual([CLOSED, `text${1 - closed.index}`]);
    sockets[1 - closed.index].ws.close();
  });

  test('a tab that passes on a true copy stays, whatever was edited in it since', async () => {
    const world = await team();
    const [first, tab] = [await rawStock(world, 'ann'), await rawStock(world, 'ann')];
    const doc = twin();
    const text = doc.getText('text:notes');
    const frames = [
      writing(() => text.insert(0, 'a😀b tide'), doc),
      writing(() => text.format(0, 1, { bold: true }), doc),
      writing(
        () =>
          doc
            .getMap('m')
            .set('k', new Y.Array())
            .push([{ n: 1 }, 2]),
        doc,
      ),
      writing(() => text.insert(2, '-'), doc),
      writing(() => text.delete(6, 2), doc),
    ];
    for (const frame of frames) first.send(frame);
    await synced(first);
    for (const frame of [...frames, stockFrame.update(Y.encodeStateAsUpdate(doc))]) tab.send(frame);
    expect((await synced(tab)).ws.readyState).toBe(tab.ws.OPEN);
  });
});

describe('a stock client that reconnects sees everyone at once', () => {
  type Stock = Awaited<ReturnType<typeof joinStock>>;
  const sees = (client: Stock, count: number) =>
    until(
      () =>
        [...client.awareness.getStates().values()].filter(({ user, presence }) => user ?? presence).length === count,
    );

  /** Its own timer would renew its state after 15 seconds, and hide the fault. */
  async function present(world: Awaited<ReturnType<typeof team>>, name: string) {
    const client = await joinStock(world, name);
    clearInterval(client.awareness._checkInterval);
    client.awareness.setLocalState({ user: { name } });
    return client;
  }

  test('stock clients, replicas and those who are present over HTTP', async () => {
    const world = await team();
    const [ann, bob] = [await present(world, 'ann'), await present(world, 'bob')];
    (await world.join('cat')).presence.set({ status: 'here' });
    await callAs(world, 'viewer', 'presence.set', { status: 'looking' });
    for (let round = 0; round < 3; round++) {
      await Promise.all([sees(ann, 4), sees(bob, 4)]);
      ann.provider.disconnect();
      await Promise.all([sees(ann, 1), sees(bob, 3)]);
      ann.provider.connect();
    }
    await sees(ann, 4);
  });

  test('after a restart of the server', async () => {
    const world = await team();
    const clients = [await present(world, 'ann'), await present(world, 'bob')];
    await Promise.all(clients.map((client) => sees(client, 2)));
    await world.stop();
    await Promise.all(clients.map((client) => sees(client, 1)));
    await world.restart();
    await Promise.all(clients.map((client) => sees(client, 2)));
  });
});

test("a viewer's tidying of format marks is ignored, and its deleting of words is not", async () => {
  const world = await team();
  await callAs(world, 'ann', 'text.append', { name: 'notes', text: 'one word' });
  const viewer = await joinStock(world, 'viewer');
  expect(viewer.text().toString()).toBe('one word');
  const tidied: unknown[] = [];
  viewer.doc.on('update', (update, origin) => origin === viewer.provider || tidied.push(update));
  // The editors only send, so the viewer's Yjs is the one that sees both pairs of marks.
  const before = Y.encodeStateAsUpdate(viewer.doc);
  for (const name of ['ann', 'bob']) {
    const [doc, socket] = [new Y.Doc(), await rawStock(world, name)];
    Y.applyUpdate(doc, before);
    socket.send(stockFrame.update(updateOf(doc, () => doc.getText('text:notes').format(0, 3, { bold: true }))));
  }
  await until(() => tidied.length > 0);

  viewer.provider.disconnect();
  viewer.provider.connect();
  await viewer.synced();
  await callAs(world, 'ann', 'text.append', { name: 'else', text: 'x' });
  await until(() => viewer.text('else').length > 0);
  expect(viewer.closes.filter(({ code }) => code >= 4400)).toEqual([]);
  expect(viewer.text().toDelta()).toEqual([{ insert: 'one', attributes: { bold: true } }, { insert: ' word' }]);

  viewer.text().delete(4, 4);
  await until(() => viewer.closes.some(({ code }) => code === 4403));
  expect(await notesIn(world)).toBe('one word');
});
