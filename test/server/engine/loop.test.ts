import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { decodeEntry } from '../../../server/engine/contents/entry.js';
import { CoslateError } from '../../../shared/base/errors.js';
import {
  decodeServerFrame,
  encodeMessage,
  PROTOCOL,
  TOKEN_PROTOCOL_PREFIX,
} from '../../../shared/protocol/messages.js';
import { onSqlite } from '../../support/postgres.js';
import { joinStock, rawSocket, rawStock, stockClient, stockFrame, until, updateOf } from '../../support/stock.js';
import { watchedStore } from '../../support/watched-store.js';
import { callAs, crossed, notesIn, post, rawReplica, revisionOf, serverClock, synced } from '../../support/wire.js';
import { startWorld, type WorldOptions } from '../../support/world.js';

const IDLE_MS = 1000;
const diskFull = () => new CoslateError('storage_failed', 'Storage failed: the disk is full.');

async function watched(options?: WorldOptions) {
  const store = watchedStore();
  const world = await startWorld({ ...store, ...options });
  await world.create(['ann', 'bob'], { state: { texts: { notes: 'Tides' } } });
  return { store, world };
}

function draft(text: string) {
  const doc = new Y.Doc();
  return stockFrame.update(updateOf(doc, () => doc.getText('text:draft').insert(0, text)));
}

describe('stored before seen', () => {
  test.each(['succeeds', 'fails'])(
    'no route shows a change while its commit is under way, which then %s',
    async (outcome) => {
      const { store, world } = await watched();
      const ann = await synced(await rawStock(world, 'ann'));
      const readers = [await synced(await rawStock(world, 'bob')), await rawReplica(world, 'bob')];
      const stalled = store.stall('append');
      ann.send(draft('UNSAVED'));
      await stalled.reached;
      const read = callAs(world, 'bob', 'state.read');
      readers[0]?.send(stockFrame.step1());
      await Promise.all(readers.map(crossed));
      const joiner = await rawStock(world, 'bob');
      joiner.send(stockFrame.step1());
      const all = [...readers, joiner];
      expect(all.map((reader) => reader.heard()).join()).not.toContain('UNSAVED');

      stalled.release(outcome === 'fails' ? diskFull() : undefined);
      if (outcome === 'succeeds') {
        await until(() => all.every((reader) => reader.heard().includes('UNSAVED')));
        expect((await read).body.state.texts.draft).toBe('UNSAVED');
      } else {
        for (const socket of [ann, ...all]) expect((await socket.closed()).code).toBe(1013);
        expect(all.map((reader) => reader.heard()).join() + JSON.stringify(await read)).not.toContain('UNSAVED');
        expect((await world.workspace.read()).texts).toEqual({ notes: 'Tides' });
      }
    },
  );

  test('when the disk fills, writers are told, and their writes land once there is room', async () => {
    const { store, world } = await watched();
    const [ann, bob] = [await world.join('ann'), await joinStock(world, 'bob')];
    const errors: string[] = [];
    ann.on('error', ({ code }) => errors.push(code));
    const makeRoom = store.fail('append', diskFull());
    ann.shared.text('notes').append(' rise');
    await until(() => errors.includes('storage_failed'));
    bob.text().insert(0, 'Spring ');
    const replace = () =>
      callAs(world, 'bob', 'text.replace', { partition: 'shared', name: 'notes', quote: 'T', replacement: 't' }, 'id');
    expect(await replace()).toMatchObject({ status: 503, body: { code: 'storage_failed', retryable: true } });
    expect(bob.text().toString()).toBe('Spring Tides');

    makeRoom();
    await ann.saved();
    await until(async () => (await notesIn(world)) === 'Spring Tides rise');
    expect((await replace()).status).toBe(200);
  });

  test.each(['writes', 'only reads'])(
    'a replica of release 0.1.0 connects to a full disk on its second try, and keeps its id if it %s',
    async (use) => {
      onSqlite();
      const { store, world } = await watched();
      const session = 'a'.repeat(24);
      const makeRoom = store.fail('append', diskFull());
      const first = await rawSocket(world, '/replica/job', [PROTOCOL, TOKEN_PROTOCOL_PREFIX + world.tokens.ann]);
      first.send(encodeMessage({ type: 'hello', session, parts: [] }));
      expect((await first.closed()).code).toBe(1013);
      const second = await rawReplica(world, 'ann', session);
      const { client, epoch, head } = second.welcome;
      expect(second.heard()).toContain('Tides');

      makeRoom();
      if (use === 'writes') {
        const doc = Object.assign(new Y.Doc(), { clientID: client });
        second.say(second.push(1, { shared: updateOf(doc, () => doc.getText('text:draft').insert(0, 'Late')) }));
        await second.first('saved');
      } else {
        await callAs(world, 'bob', 'value.set', { name: 'v', value: 1 });
        await until(async () => (await revisionOf(world)) === head.revision + 2);
      }
      await world.restart();
      const third = await rawSocket(world, '/replica/job', [PROTOCOL, TOKEN_PROTOCOL_PREFIX + world.tokens.ann]);
      third.send(encodeMessage({ type: 'hello', session, known: { epoch, head }, parts: [] }));
      await until(() => third.frames.length > 0);
      expect(third.frames.flatMap(decodeServerFrame)[0]).toMatchObject({ client, saved: use === 'writes' ? 1 : 0 });
    },
  );

  test('a replica that connected to a full disk does not go on as a later member of the same name', async () => {
    const { store, world } = await watched();
    const makeRoom = store.fail('append', diskFull());
    let token: string | Promise<string> = world.tokens.ann;
    const ann = await world.join('ann', { token: () => token });
    const errors: string[] = [];
    ann.on('error', ({ code }) => errors.push(code));
    makeRoom();

    const { members } = world.workspace;
    token = members.remove('ann').then(async () => (await members.add('ann')).token);
    await token;
    await expect(ann.refresh()).rejects.toMatchObject({ code: 'stale' });
    expect([ann.status, errors]).toEqual(['closed', ['stale']]);
  });
});

describe('loading', () => {
  test.each(['open', 'stream'] as const)('a failed %s is an error, and the next load is whole', async (step) => {
    const { store, world } = await watched();
    const mend = store.fail(step, new Error('EIO at /private/path'));
    const first = await rawStock(world, 'ann');
    first.send(stockFrame.step1());
    expect(await first.closed()).toEqual({ code: 1013, reason: expect.not.stringContaining('/private') });
    expect(first.frames).toEqual([]);
    mend();
    expect((await joinStock(world, 'ann')).text().toString()).toBe('Tides');
  });

  test('a replica whose first load fails gets an error, never an empty workspace, and the next is whole', async () => {
    const { store, world } = await watched();
    const mend = store.fail('stream', new CoslateError('damaged', 'The stored data cannot be read.'));
    await expect(world.join('ann')).rejects.toMatchObject({ code: 'damaged' });
    mend();
    expect((await world.join('ann')).shared.text('notes').get()).toBe('Tides');
  });

  test('a replica that comes during a slow load resolves only with everything', async () => {
    const { store, world } = await watched();
    const stalled = store.stall('stream');
    const seen: string[] = [];
    const joining = world.join('ann').then((ann) => seen.push(ann.shared.text('notes').get()));
    await stalled.reached;
    await world.admin.listWorkspaces();
    expect(seen).toEqual([]);
    stalled.release();
    await joining;
    expect(seen).toEqual(['Tides']);
  });

  test('all who come during a slow load share it, and their first sync carries everything', async () => {
    const { store, world } = await watched();
    const stalled = store.stall('stream');
    const clients = [stockClient(world, 'ann'), stockClient(world, 'bob')];
    const atSync: string[] = [];
    for (const { provider, text } of clients) provider.once('sync', () => atSync.push(text().toString()));
    (await rawStock(world, 'bob')).ws.terminate();
    await until(() => clients.every(({ provider }) => provider.wsconnected));
    await stalled.reached;
    stalled.release();
    await until(() => atSync.length === 2);
    expect([atSync, store.opened]).toEqual([['Tides', 'Tides'], ['job']]);
  });

  test('a workspace that is deleted while it loads is not served', async () => {
    const { store, world } = await watched();
    const stalled = store.stall('stream');
    const ann = await rawStock(world, 'ann');
    await stalled.reached;
    const deleted = world.admin.deleteWorkspace('job');
    await until(() => store.deleted.length > 0);
    stalled.release();
    await deleted;
    expect([(await ann.closed()).code, ann.frames]).toEqual([4404, []]);
  });

  test("one workspace's stalled or failed commit leaves the others working", async () => {
    const { store, world } = await watched();
    const { tokens } = await world.admin.createWorkspace('other', { members: ['cy'] });
    const cy = await world.join('cy', { workspace: 'other', token: tokens.cy });
    const stalled = store.stall('append');
    (await rawStock(world, 'ann')).send(draft('x'));
    await stalled.reached;
    cy.shared.counter('n').add(1);
    await cy.saved();
    stalled.release(diskFull());
    await cy.refresh();
    expect(store.opened.filter((name) => name === 'other')).toHaveLength(1);
  });
});

describe('group commit', () => {
  test('writes that arrive together share a commit and a frame, and the log keeps each with its author', async () => {
    const { store, world } = await watched();
    const [ann, bob] = [await synced(await rawStock(world, 'ann')), await synced(await rawStock(world, 'bob'))];
    const readers = [await synced(await rawStock(world, 'bob')), await rawReplica(world, 'bob')];
    const stalled = store.stall('append');
    ann.send(draft('first'));
    await stalled.reached;
    const [framesBefore, batchesBefore] = [readers.map(({ frames }) => frames.length), store.batches.length];
    const doc = new Y.Doc();
    ann.send(stockFrame.update(updateOf(doc, () => doc.getText('t').insert(0, 'FLEETING'))));
    ann.send(stockFrame.update(updateOf(doc, () => doc.getText('t').delete(0, 8))));
    await crossed(ann);
    for (let count = 0; count < 50; count++) bob.send(draft(`word${count}`));
    await crossed(bob);
    stalled.release();
    await until(() => readers.every((reader) => reader.heard().includes('word49')));

    expect(readers.map(({ frames }, index) => frames.length - (framesBefore[index] ?? 0))).toEqual([2, 2]);
    const commits = store.batches.slice(batchesBefore).flatMap((batch) => batch.commits);
    expect(commits).toHaveLength(2);
    const logged = commits[1]?.entries.flatMap(({ stream, bytes }) => (stream === 'shared' ? decodeEntry(bytes) : []));
    expect(logged?.map(({ author }) => author)).toEqual(['ann', 'ann', ...Array(50).fill('bob')]);
    expect(Buffer.from(logged?.[0]?.bytes ?? []).toString()).toContain('FLEETING');
  });

  test('a long log gets full states, from which a restart loads the same text', async () => {
    const { store, world } = await watched();
    const ann = await world.join('ann');
    for (let count = 0; count < 12; count++) {
      ann.shared.text('notes').append(`${count}`.padEnd(10_000));
      await ann.saved();
    }
    expect(store.batches.flatMap(({ states }) => states)).toContainEqual(
      expect.objectContaining({ stream: 'shared', backlog: 0 }),
    );
    const mend = store.fail('append', diskFull());
    await world.stop();
    mend();
    await world.restart();
    expect(await notesIn(world)).toBe(ann.shared.text('notes').get());
  });
});

describe('idle unloading', () => {
  test('a workspace stays while a client is connected, unloads after it leaves, and comes back whole', async () => {
    const clock = serverClock();
    const { store, world } = await watched({ idleMs: IDLE_MS });
    const ann = await rawStock(world, 'ann');
    ann.send(draft('kept'));
    await synced(ann);
    clock.advance(IDLE_MS * 2);
    await synced(ann);
    ann.ws.close();
    await until(() => {
      clock.advance(IDLE_MS);
      return store.batches.some(({ states }) => states.length > 0);
    });
    expect((await world.workspace.read()).texts.draft).toBe('kept');
    expect(store.opened).toEqual(['job', 'job']);
  });

  test('it stays while a call is reading its past, however long that takes', async () => {
    const clock = serverClock();
    const { store, world } = await watched({ idleMs: IDLE_MS });
    await world.workspace.members.add('cy');
    const stalled = store.stall('stream');
    const reading = world.workspace.call('history.read', { at: 1 });
    await stalled.reached;
    await world.workspace.members.list();
    clock.advance(IDLE_MS * 2);
    stalled.release();
    expect((await reading).state.texts).toEqual({ notes: 'Tides' });
    expect(store.opened).toEqual(['job']);
  });

  test('whoever comes during an unload waits for it, and is not turned away', async () => {
    const clock = serverClock();
    const { store, world } = await watched({ idleMs: IDLE_MS });
    await world.workspace.members.add('cy');
    const stalled = store.stall('append');
    // Background work, such as indexing, puts the unload off.
    const passing = setInterval(() => clock.advance(IDLE_MS), 5);
    await stalled.reached.finally(() => clearInterval(passing));
    const read = callAs(world, 'bob', 'member.list');
    const ann = await rawStock(world, 'ann');
    ann.send(draft('early'));
    expect(store.opened).toEqual(['job']);
    stalled.release();
    await synced(ann);
    expect((await read).body.members).toHaveLength(3);
    expect([(await world.workspace.read()).texts.draft, store.opened]).toEqual(['early', ['job', 'job']]);
  });
});

describe('shutdown', () => {
  test('it stores and acknowledges what was received, then closes with a code that allows retries', async () => {
    const { store, world } = await watched();
    const ann = await rawReplica(world, 'ann');
    const doc = new Y.Doc();
    const type = (seq: number) =>
      ann.say(ann.push(seq, { shared: updateOf(doc, () => doc.getText('text:draft').insert(0, `${seq}`)) }));
    const stalled = store.stall('append');
    type(1);
    await stalled.reached;
    type(2);
    await crossed(ann);
    const stopped = world.stop();
    stalled.release();
    await stopped;
    expect([(await ann.closed()).code, ann.all('saved').at(-1)?.seq]).toEqual([1013, 2]);
    await world.restart();
    expect((await world.workspace.read()).texts.draft).toBe('21');
  });

  test('it ends during a load, and leaves no timer behind', async () => {
    const clock = serverClock();
    const { store, world } = await watched();
    const other = await post(world, 'workspace.create', { name: 'other', members: [{ name: 'cy', ttlMs: 5000 }] });
    await synced(await rawStock(world, 'cy', 'shared', { workspace: 'other', token: other.body.tokens[0].token }));
    const stalled = store.stall('stream');
    const ann = await rawStock(world, 'ann');
    await stalled.reached;
    const stopped = world.stop();
    stalled.release();
    await stopped;
    expect([(await ann.closed()).code, clock.timers.size]).toEqual([1013, 0]);
  });
});
