import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { append, commitOf, crashedCopy, newLog, openStore } from '../../support/rows.js';
import { until } from '../../support/stock.js';

/** Two workspaces on a disk whose flushes on another thread end when the test says so. */
async function slowDisk() {
  const flushes: { resolve(): void; reject(error: Error): void }[] = [];
  const flush = () => new Promise<void>((resolve, reject) => flushes.push({ resolve, reject }));
  const { store, folder } = openStore(undefined, { flush });
  const logs = [await newLog(store, 'one'), await newLog(store, 'two')];
  const write = (revision: number) => logs.map((log) => append(log, commitOf(revision, { a: `${revision}` })));
  return { store, folder, logs, flushes, write };
}

const headsIn = async (store) => (await store.list()).map(({ head }) => head.revision);

test('a lone small commit is flushed without a second thread', async () => {
  const { logs, flushes } = await slowDisk();
  await append(logs[0], commitOf(2, { a: 'a' }));
  expect(flushes).toEqual([]);
});

test('during a flush nothing is acknowledged or shown, and what arrives shares the next one', async () => {
  const { store, logs, flushes, write } = await slowDisk();
  const settled: string[] = [];
  const note = (name: string, promise: Promise<unknown>) => promise.then(() => settled.push(name));
  const first = note('first', Promise.all(write(2)));
  await until(() => flushes.length === 1);
  const reads = [
    store.list(),
    store.open('one'),
    logs[0].stream('a', 9),
    logs[0].commits(0, 9),
    logs[0].storedAnswer('', ''),
  ];
  for (const read of reads) void note('read', read);
  const later = [];
  for (const log of logs) {
    later.push(note('later', append(log, commitOf(3, { a: '3' }))));
    await nextTurn();
  }
  expect([settled, flushes.length]).toEqual([[], 1]);

  flushes[0].resolve();
  await Promise.all([first, ...reads, until(() => flushes.length === 2)]);
  expect((await reads[0]).map(({ head }) => head.revision)).toEqual([2, 2]);
  expect(settled).not.toContain('later');
  flushes[1].resolve();
  await Promise.all(later);
  expect([await headsIn(store), flushes.length]).toEqual([[3, 3], 2]);
});

test('closing waits for a flush, and stores what was queued behind it', async () => {
  const { store, folder, flushes, write } = await slowDisk();
  const writes = write(2);
  await until(() => flushes.length === 1);
  const rest = [...write(3), store.close()];
  flushes[0].resolve();
  await Promise.all([...writes, ...rest]);
  expect(await headsIn(openStore(folder).store)).toEqual([3, 3]);
});

test('after a failed flush nothing is served, and a restart finds exactly what was acknowledged', async () => {
  const { store, folder, logs, flushes, write } = await slowDisk();
  await append(logs[0], commitOf(2, { a: '2' }));
  await append(logs[1], commitOf(2, { a: '2' }));
  const writes = write(3);
  await until(() => flushes.length === 1);
  const calls = Promise.allSettled([...writes, logs[0].stream('a', 9), store.list()]);
  flushes[0].reject(new Error('EIO'));

  const failure = { code: 'storage_failed', message: expect.stringContaining('restart the server') };
  expect(await calls).toMatchObject(Array(4).fill({ reason: failure }));
  await expect(store.assertWritable()).rejects.toMatchObject(failure);
  const crashed = crashedCopy(folder);
  await store.close();
  for (const one of [folder, crashed]) {
    const again = openStore(one).store;
    expect([await headsIn(again), again.faults()]).toEqual([[2, 2], []]);
  }
});
