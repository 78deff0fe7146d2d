import * as encoding from 'lib0/encoding';
import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { decodeAwareness } from '../../../server/engine/admission/awareness.js';
import { TITLES_ROOT } from '../../../shared/features/article/layout.js';
import { decodeClientFrame, encodeMessage } from '../../../shared/protocol/messages.js';
import { joinStock, rawStock, stockFrame, until, updateOf } from '../../support/stock.js';
import { watchedStore } from '../../support/watched-store.js';
import { callAs, crossed, notesIn, rawReplica, revisionOf, synced } from '../../support/wire.js';
import { startWorld, type WorldOptions } from '../../support/world.js';

async function pair(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['ann', 'bob']);
  return world;
}

function typist(client?: number) {
  const doc = new Y.Doc();
  if (client !== undefined) doc.clientID = client;
  const text = doc.getText('text:notes');
  return { doc, text, type: (more: string) => updateOf(doc, () => text.insert(text.length, more)) };
}

/** Bytes that no Yjs wrote: numbers as variable-length integers, and strings with their length. */
const forged = (...fields: (number | string)[]) =>
  encoding.encode((encoder) => {
    for (const field of fields) {
      if (typeof field === 'number') encoding.writeVarUint(encoder, field);
      else encoding.writeVarString(encoder, field);
    }
  });

// An item's info byte: its kind of content, and whether it names the item that it stands before.
const STRING = 4;
const EMBED = 5;
const BEFORE = 64;
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const CYCLE = forged(2, 1, 9, 0, STRING + BEFORE, 8, 0, 'a', 1, 8, 0, STRING + BEFORE, 9, 0, 'b', 0);

describe('bad frames', () => {
  test('every truncation of an update, and of its frame, changes nothing and closes only its sender', async () => {
    const world = await pair();
    const bob = await joinStock(world, 'bob');
    const { doc, text, type } = typist();
    type('Tides 😀');
    text.delete(0, 2);
    doc.getMap('m').set('k', { n: 1.5 });
    const update = Y.encodeStateAsUpdate(doc);
    const frame = stockFrame.update(update);
    const before = await revisionOf(world);
    const cuts = [...update.keys()].flatMap((end) => [
      stockFrame.update(update.subarray(0, end)),
      frame.subarray(0, end),
    ]);
    for (const cut of cuts) {
      const ann = await rawStock(world, 'ann');
      ann.send(cut);
      expect((await ann.closed()).code).toBe(4400);
    }
    expect(await revisionOf(world)).toBe(before);
    (await rawStock(world, 'ann')).send(frame);
    await until(() => bob.text().length > 0);
    expect([bob.text().toString(), bob.closes]).toEqual(['des 😀', []]);
  });

  test.each([
    ['a text frame', 'hello'],
    ['an unknown message', forged(99)],
    ['an unknown sync step', forged(0, 7, '')],
    ['a bad state vector', forged(0, 0, 1, 5)],
    ['awareness that is not JSON', stockFrame.awareness(forged(1, 7, 1, '{'))],
    ['an empty item', stockFrame.update(forged(1, 1, 7, 0, STRING, 1, 'text:notes', '', 0))],
    ['an empty deletion', stockFrame.update(forged(0, 1, 7, 1, 0, 0))],
    ['an item that refers forward', stockFrame.update(forged(1, 1, 7, 0, STRING + BEFORE, 7, 3, 'a', 0))],
    ['items that wait for each other', stockFrame.update(CYCLE)],
    ['an update in the V2 encoding', stockFrame.update(Y.convertUpdateFormatV1ToV2(typist().type('lost')))],
  ])('4400 for %s, and what came before it lands', async (_, frame) => {
    const world = await pair();
    const ann = await rawStock(world, 'ann');
    const { type } = typist();
    ann.send(stockFrame.update(type('kept')));
    ann.send(frame);
    expect((await ann.closed()).code).toBe(4400);
    await world.restart();
    expect(await notesIn(world)).toBe('kept');
  });

  test("an empty, text or cut frame closes a replica's socket with the cause", async () => {
    const world = await pair();
    const whole = encodeMessage({
      type: 'push',
      seq: 1,
      parts: [{ partition: 'shared', generation: 1, bytes: typist().type('x') }],
    });
    for (const frame of [
      'hello',
      new Uint8Array(),
      whole.subarray(0, -1),
      forged(0, 'null'),
      forged(0, '{"type":"welcome"}'),
      forged(9),
    ]) {
      const ann = await rawReplica(world, 'ann');
      ann.send(frame);
      expect((await ann.closed()).code).toBe(4400);
      expect((await ann.first('error')).error.code).toBe('malformed');
    }
    expect(await notesIn(world)).toBeUndefined();
  });

  test('a length that reaches past its frame shows nothing of the memory next to it', () => {
    const beside = (...frame: number[]) => Uint8Array.of(...frame, ...Buffer.from('SECRET')).subarray(0, frame.length);
    const hidden = expect.objectContaining({ code: 'malformed', message: expect.not.stringContaining('SECRET') });
    expect(() => decodeClientFrame(beside(0, 6))).toThrow(hidden);
    expect(() => decodeAwareness(beside(1, 7, 1, 6))).toThrow(hidden);
  });

  test.each([
    ['while it is applied', CYCLE],
    ['when its transaction ends', forged(1, 1, 7, 0, EMBED, 1, 'text:other', nested(50_000), 0)],
  ])('an update that makes Yjs throw %s costs the others in its tick nothing', async (_, poison) => {
    const store = watchedStore();
    const world = await pair({ ...store, limits: { valueDepth: 1_000_000 } });
    const [ann, bob] = [await synced(await rawStock(world, 'ann')), await synced(await rawStock(world, 'bob'))];
    const { type } = typist();
    const stalled = store.stall('append');
    bob.send(stockFrame.update(type('a')));
    await stalled.reached;
    for (const [socket, update] of [
      [bob, type('b')],
      [ann, poison],
      [bob, type('c')],
    ] as const) {
      socket.send(stockFrame.update(update));
      await crossed(socket);
    }
    stalled.release();
    expect((await ann.closed()).code).toBe(4400);
    expect(await notesIn(world)).toBe('abc');
    await synced(bob);
  });

  test('a push lands in all its partitions or in none, and nothing behind a refusal is taken', async () => {
    const world = await pair();
    const ann = await rawReplica(world, 'ann');
    const write = () => typist(ann.welcome.client).type('x');
    ann.say(ann.push(1, { shared: write(), ledger: write() }), ann.push(2, { 'private/ann': write() }));
    expect(await ann.first('refused')).toMatchObject({ seq: 1, error: { code: 'forbidden' } });
    expect([await notesIn(world), await notesIn(world, 'private/ann')]).toEqual([undefined, undefined]);
  });

  test('a number where a section should be stops nothing', async () => {
    const world = await pair();
    await world.workspace.importMarkdown('# Tides\n\n## Intro\n\nText.\n');
    const ann = await joinStock(world, 'ann');
    const titles = ann.doc.getMap(TITLES_ROOT);
    for (const key of ['stray', '', ...titles.keys()]) titles.set(key, 7);
    ann.text().insert(0, 'after');
    await until(() => notesIn(world));
    expect([(await callAs(world, 'bob', 'article.export')).status, ann.closes]).toEqual([200, []]);
  });
});

describe('gaps', () => {
  test('after a dropped update, the next 3,000 wait for one resync, which brings them all', async () => {
    const world = await pair();
    const ann = await rawStock(world, 'ann');
    const { doc, text, type } = typist();
    ann.send(stockFrame.update(type('old')));
    await synced(ann);
    ann.send(stockFrame.step2(Uint8Array.of(0, 0)));
    const before = await revisionOf(world);
    type('dropped');
    ann.send(stockFrame.update(updateOf(doc, () => text.delete(0, 5))));
    for (let count = 0; count < 3000; count++) ann.send(stockFrame.update(type('x')));
    await synced(ann);

    expect([await notesIn(world), await revisionOf(world)]).toEqual(['old', before]);
    expect(ann.frames.filter((frame) => frame[0] === 0 && frame[1] === 0)).toHaveLength(2);
    ann.send(stockFrame.step2(Y.encodeStateAsUpdate(doc)));
    await synced(ann);
    expect(await notesIn(world)).toBe(text.toString());
  });

  test('updates behind a gap are not kept to pile up, and this workspace and others go on committing', async () => {
    const world = await pair();
    await world.admin.createWorkspace('other');
    const [ann, bob] = [await synced(await rawStock(world, 'ann')), await world.join('bob')];
    const { type } = typist();
    const dropped = type('dropped');
    for (let count = 0; count < 3000; count++) ann.send(stockFrame.update(type('x')));

    const other = world.admin.workspace('other');
    await other.call('counter.add', { name: 'n' });
    bob.shared.counter('n').add(1);
    await Promise.all([bob.saved(), synced(ann)]);
    for (const workspace of [other, world.workspace]) expect((await workspace.read()).counters).toEqual({ n: 1 });

    // Had the server or Yjs parked them, closing the gap would let them in.
    ann.send(stockFrame.step2(dropped));
    await synced(ann);
    await bob.refresh();
    expect([await notesIn(world), bob.shared.text('notes').get()]).toEqual(['dropped', 'dropped']);
  });

  test("a replica's push with a gap is refused", async () => {
    const ann = await rawReplica(await pair(), 'ann');
    const { type } = typist(ann.welcome.client);
    type('dropped');
    ann.say(ann.push(1, { shared: type('x') }));
    expect((await ann.first('refused')).error.code).toBe('stale');
  });
});

describe('limits', () => {
  const deep = () => JSON.parse(nested(100));

  test.each<[string, number, (doc: Y.Doc) => unknown]>([
    ['frameBytes', 1000, (doc) => doc.getText('t').insert(0, 'x'.repeat(2000))],
    ['valueBytes', 1000, (doc) => doc.getMap('m').set('k', 'x'.repeat(2000))],
    ['valueDepth', 64, (doc) => doc.getMap('m').set('k', deep())],
    ['valueDepth', 64, (doc) => doc.getText('t').insertEmbed(0, deep())],
    ['valueDepth', 64, (doc) => doc.getText('t').insert(0, 'x', { style: deep() })],
    ['partitionBytes', 1000, (doc) => doc.getText('t').insert(0, 'x'.repeat(2000))],
    ['partitionItems', 20, (doc) => Array.from({ length: 30 }, (_, key) => doc.getMap('m').set(`${key}`, 1))],
  ])('%s at %i closes a stock client with 4413 and names itself', async (limit, value, write) => {
    const world = await pair({ limits: { [limit]: value } });
    const ann = await joinStock(world, 'ann');
    const before = await revisionOf(world);
    ann.doc.transact(() => write(ann.doc));
    await until(async () => ann.closes[0] || (await revisionOf(world)) > before);
    expect(ann.closes).toEqual([{ code: 4413, reason: expect.stringContaining(limit) }]);
    expect(await revisionOf(world)).toBe(before);
  });

  test('a 100 MB frame is refused at its header', async () => {
    const ann = await synced(await rawStock(await pair(), 'ann'));
    const header = Buffer.alloc(14);
    header.writeUInt16BE(0x82ff);
    header.writeBigUInt64BE(100_000_000n, 2);
    Reflect.get(ann.ws, '_socket').write(header);
    expect((await ann.closed()).code).toBe(4413);
  });

  test('a full partition refuses an operation whole, and takes writes again once some of it is deleted', async () => {
    const world = await pair({ limits: { partitionBytes: 5000 } });
    const ann = await world.join('ann');
    const notes = ann.shared.text('notes');
    notes.append(`start ${'x'.repeat(4000)}`);
    await expect(notes.replace('start', 'y'.repeat(3000))).rejects.toMatchObject({ code: 'too_large' });
    expect(await notesIn(world)).toHaveLength(4006);
    notes.splice(5, 4001, '');
    await notes.replace('start', 'y'.repeat(3000));
    expect(await notesIn(world)).toBe('y'.repeat(3000));
  });

  test('a listener that stops reading is cut, and the writer goes on', async () => {
    const world = await pair({ limits: { backlogBytes: 100_000 } });
    const [ann, bob] = [await world.join('ann'), await synced(await rawStock(world, 'bob'))];
    bob.ws.pause();
    // The kernel's buffers take several megabytes first.
    for (let count = 0; count < 16; count++) {
      ann.shared.value('large').set(`${count}`.padEnd(1_000_000));
      await ann.saved();
    }
    bob.ws.resume();
    expect((await bob.closed()).code).toBe(1006);
    expect(bob.frames.length).toBeLessThan(16);
  });

  test('small requests for large answers cannot pile up, but one answer may exceed the backlog', async () => {
    const world = await startWorld({ limits: { backlogBytes: 50_000 } });
    await world.create(['ann'], { state: { texts: { notes: 'x'.repeat(100_000) } } });
    expect((await joinStock(world, 'ann')).text().length).toBe(100_000);
    const ann = await rawReplica(world, 'ann');
    ann.say(
      ...Array.from({ length: 100 }, (_, seq) => ({
        type: 'request' as const,
        seq,
        request: { name: 'state.read', input: {} },
      })),
    );
    await ann.first('reply');
    expect(ann.all('reply').length).toBeLessThan(5);
    expect([1006, 1013]).toContain((await ann.closed()).code);
  });

  test('a replica that asks for more than the backlog at once still gets every answer', async () => {
    const world = await startWorld({ limits: { backlogBytes: 20_000 } });
    await world.create(['ann'], {
      teams: Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`team-${n}`, ['ann']])),
    });
    const ann = await world.join('ann');
    const lists = await Promise.all(Array.from({ length: 15 }, () => ann.teams.list()));
    expect(lists.map((teams) => teams.length)).toEqual(Array(15).fill(100));
  });
});
