import { expect, onTestFinished, test, vi } from 'vitest';
import type { CoslateError, Replica } from '../../../client/index.js';
import { storageOf } from '../../support/storage.js';
import { settle, WORKSPACE, workspaceWith } from '../../support/world.js';

function memoryStorage() {
  const records = new Map<string, Uint8Array>();
  const storage = storageOf(records);
  return { storage, records, writes: () => [...records.keys()].filter((key) => key.includes('write')) };
}

const notes = (replica: Replica) => replica.shared.text('notes');
const quit = (replica: Replica) => replica.close({ timeoutMs: 1 }).catch(() => {});

/** A member has written "Tides." online and " Offline." offline, and its process has ended. */
async function leftOffline() {
  const { world, other } = await workspaceWith('human', 'other');
  const kept = memoryStorage();
  const { replica, offline } = await world.joinThroughRelay('human', kept);
  notes(replica).append('Tides.');
  await settle(replica, other);
  await offline();
  notes(replica).append(' Offline.');
  replica.private.value('plan').set('sail');
  await quit(replica);
  return { world, other, ...kept };
}

test('writes made offline are saved by the next replica, under their true author', async () => {
  const { world, other, storage, writes } = await leftOffline();
  notes(other).splice(0, 0, 'High ');
  await other.saved();

  const next = await world.join('human', { storage });
  expect(notes(next).get()).toBe('High Tides. Offline.');
  await settle(next, other);
  await next.close();

  expect(notes(other).blame().at(-1)).toMatchObject({ text: 'Tides. Offline.', author: 'human' });
  expect(writes()).toEqual([]);
});

test('with the server down, two replicas open from one storage, write, and each write lands once', async () => {
  const { world, other, storage } = await leftOffline();
  await world.stop();

  const [one, two] = [await world.join('human', { storage }), await world.join('human', { storage })];
  expect([one.status, one.hasUnsaved, notes(one).get()]).toEqual(['offline', true, 'Tides. Offline.']);
  notes(one).append(' One.');
  notes(two).splice(0, 0, 'Two. ');
  await quit(two);
  const three = await world.join('human', { storage });
  await world.restart();
  await settle(one, three, other);

  for (const replica of [one, three, other]) expect(notes(replica).get()).toBe('Two. Tides. Offline. One.');
  expect([one.hasUnsaved, one.private.value('plan').get()]).toEqual([false, 'sail']);
});

test('what one replica leaves in the storage is sent by another that was already running, once it connects', async () => {
  const { world, other } = await workspaceWith('human', 'other');
  const { storage, records } = memoryStorage();
  const [stays, leaves] = [await world.join('human', { storage }), await world.join('human', { storage })];
  await world.stop();
  await leaves.waitFor(() => leaves.status === 'offline');
  notes(leaves).append('Left behind.');
  leaves.queueMessage({ to: 'other', content: 'Sent once' });
  await quit(leaves);

  await world.restart();
  await stays.waitFor(() => stays.status === 'connected');
  await settle(stays, other);

  expect([notes(stays).get(), notes(other).get()]).toEqual(['Left behind.', 'Left behind.']);
  expect(other.inbox.get().map(({ content }) => content)).toEqual(['Sent once']);
  await stays.close();
  expect([...records.keys()]).toEqual(['v1/state']);
});

test('a queued message shows until it is stored, and one that is refused is reported with its content', async () => {
  const { world, other } = await workspaceWith('human', 'other');
  const { replica, offline, online } = await world.joinThroughRelay('human');
  const seen: number[] = [];
  replica.inbox.subscribe(() => seen.push(replica.inbox.queued.length));
  replica.on('error', () => {});
  await offline();
  replica.queueMessage({ to: 'other', content: 'Hello' });
  replica.queueMessage({ to: 'nobody', content: 'Keep these words' });
  expect([replica.hasUnsaved, replica.inbox.queued[0]]).toEqual([true, { to: 'other', content: 'Hello' }]);

  const saved = expect(replica.saved()).rejects.toMatchObject({
    code: 'not_found',
    unsaved: [{ action: 'send', content: { to: 'nobody', content: 'Keep these words' } }],
  });
  await online().catch(() => {});
  await saved;

  expect([seen.slice(0, 2), seen.at(-1)]).toEqual([[1, 2], 0]);
  expect(await other.inbox.next()).toMatchObject({ content: 'Hello' });
});

test('a revoked token clears the storage, and the error holds the unsaved writes', async () => {
  const { world, storage, records } = await leftOffline();
  for (const { id } of await world.workspace.tokens.list('human')) await world.workspace.tokens.revoke(id);

  await expect(world.join('human', { storage })).rejects.toMatchObject({
    code: 'unauthorized',
    unsaved: [{ content: ' Offline.' }, { content: 'sail' }],
  });
  expect(records.size).toBe(0);
});

test.each(['another epoch', 'another generation', 'another member'])(
  'writes from %s are refused, not merged',
  async (change) => {
    const { world, storage, writes } = await leftOffline();
    if (change === 'another generation') await world.workspace.purge('shared');
    if (change === 'another epoch') {
      await world.admin.deleteWorkspace(WORKSPACE);
      await world.create(['human']);
    }

    const next = await world.join(change === 'another member' ? 'other' : 'human', { storage });
    const refused = change === 'another generation' ? [' Offline.'] : [' Offline.', 'sail'];
    await expect(next.saved()).rejects.toMatchObject({ unsaved: refused.map((content) => ({ content })) });
    expect(notes(next).get()).not.toContain('Offline');
    expect(next.private.value('plan').get()).toBe(refused.includes('sail') ? undefined : 'sail');
    await next.close();
    expect(writes()).toEqual([]);
  },
);

test('a damaged or failing storage is reported, and the replica still works', async () => {
  const { world, other, storage, records } = await leftOffline();
  records.set('v1/state', Uint8Array.of(9, 9));
  const next = await world.join('human', {
    storage: { ...storage, write: () => Promise.reject(new Error('disk full')) },
  });
  const failed = new Promise<CoslateError>((resolve) => next.on('error', resolve));

  notes(next).append(' More.');
  await settle(next, other);

  expect(await failed).toMatchObject({ code: 'storage_failed', message: expect.stringContaining('disk full') });
  expect(notes(other).get()).toBe('Tides. Offline. More.');
});

test('a failure of the storage that nobody can have heard of is logged, once', async () => {
  const { world, storage, records, writes } = await leftOffline();
  for (const key of writes()) records.set(key, Uint8Array.of(9, 9));
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());

  await world.join('human', { storage });

  expect(logged.mock.calls).toEqual([['coslate:', expect.objectContaining({ code: 'storage_failed' })]]);
});

test('a storage that works again gets the writes that it missed, on which later ones build', async () => {
  const { world, other } = await workspaceWith('human', 'other');
  const { storage } = memoryStorage();
  let working = true;
  const write: ReplicaStorage['write'] = (changes) =>
    working ? storage.write(changes) : Promise.reject(new Error('disk full'));
  const { replica, offline } = await world.joinThroughRelay('human', { storage: { ...storage, write } });
  await offline();
  const failed = new Promise((resolve) => replica.on('error', resolve));
  working = false;
  notes(replica).append('Missed.');
  await failed;
  working = true;
  notes(replica).append(' Stored.');
  await quit(replica);

  await settle(await world.join('human', { storage }), other);
  expect(notes(other).get()).toBe('Missed. Stored.');
});
