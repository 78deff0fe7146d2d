import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../../server/storage/sqlite/database.js';
import { Tables } from '../../../server/storage/sqlite/tables.js';
import { commitOf, crashedCopy, inFile, newLog, openStore } from '../../support/rows.js';
import { until } from '../../support/stock.js';
import { scratchFolder } from '../../support/world.js';

const write = (log, revision: number, text = `${revision}`) =>
  log.append({ commits: [commitOf(revision, { a: text })], answers: [], states: [] });
const textsIn = async (log) => (await log.stream('a', 999)).entries.map(({ bytes }) => `${Buffer.from(bytes)}`);

test('a flush reaches the disk itself on macOS', () => {
  const db = new Database(scratchFolder());
  onTestFinished(() => db.close());
  expect([db.get('PRAGMA fullfsync'), db.get('PRAGMA synchronous')]).toEqual([{ fullfsync: 1 }, { synchronous: 2 }]);
});

test('small commits of many workspaces share the pages that they write', async () => {
  const { store, folder } = openStore();
  const logs = [];
  for (let index = 0; index < 20; index++) logs.push(await newLog(store, `w${index}`));
  const history = Array.from({ length: 300 }, (_, index) => commitOf(index + 2, { a: 'earlier' }));
  await Promise.all(logs.map((log) => log.append({ commits: history, answers: [], states: [] })));
  await store.close();

  const again = openStore(folder).store;
  const reopened = await Promise.all(logs.map(({ workspace }) => again.open(workspace.name)));
  const walBytes = () => statSync(join(folder, 'coslate.db-wal')).size;
  const before = walBytes();
  await Promise.all(reopened.map((log) => write(log, 302)));
  expect(walBytes() - before).toBeLessThan(3 * 4096);
});

test('every acknowledged commit is there after a crash, wherever it was kept', async () => {
  const { store, folder } = openStore();
  const log = await newLog(store, 'job');
  const texts = Array.from({ length: 300 }, (_, index) => (index === 9 ? 'large'.repeat(2000) : `${index}`));
  for (const [index, text] of texts.entries()) {
    await write(log, index + 2, text);
    if (![0, 9, 10, 299].includes(index)) continue;
    const recovered = await openStore(crashedCopy(folder)).store.open('job');
    expect([await textsIn(log), await textsIn(recovered)]).toEqual(Array(2).fill(texts.slice(0, index + 1)));
  }
});

test('a commit whose neighbour in the flush fails is stored once', async () => {
  const { store, folder } = openStore();
  const [log, other] = [await newLog(store, 'job'), await newLog(store, 'other')];
  await write(log, 2);
  const outcomes = await Promise.allSettled([write(log, 3), write(log, 4, 'large'.repeat(2000)), write(other, 9)]);
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'rejected']);
  const recovered = await openStore(crashedCopy(folder)).store.open('job');
  expect(await textsIn(recovered)).toEqual(['2', '3', 'large'.repeat(2000)]);
});

test('the journal empties by itself', async () => {
  const tables = new Tables(scratchFolder());
  onTestFinished(() => tables.close());
  const count = (table: string) => tables.db.all(`SELECT 1 FROM ${table}`).length;
  const batch = { commits: [commitOf(1, { a: 'a' })], answers: [], states: [] };
  await tables.db.transaction(() => {
    for (let workspace = 1; workspace <= 600; workspace++) tables.journal.take(workspace, batch);
  });
  expect([count('journal'), count('commits')]).toEqual([600, 0]);
  await until(() => count('journal') === 0);
  expect([count('commits'), tables.journal.waiting(1)]).toEqual([600, []]);
});

test('a release that knows no journal would refuse a folder, whether it crashed or was closed', async () => {
  const { store, folder } = openStore();
  await write(await newLog(store, 'job'), 2);
  const crashed = crashedCopy(folder);
  await store.close();
  const formatOf = (one: string) => inFile(one, (sqlite) => sqlite.pragma('user_version', { simple: true }));
  expect([formatOf(crashed), formatOf(folder)]).toEqual([2, 2]);
});

test.each(["UPDATE journal SET bytes = x'00' WHERE revision = 4", 'DELETE FROM journal WHERE revision = 3'])(
  'damage to the journal is an error in its workspace, never less data: %s',
  async (sql) => {
    const { store, folder } = openStore();
    const [log, other] = [await newLog(store, 'job'), await newLog(store, 'other')];
    await Promise.all([write(log, 2), write(log, 3), write(log, 4), write(other, 2)]);
    const crashed = crashedCopy(folder);
    inFile(crashed, (sqlite) => sqlite.exec(sql));

    const recovered = openStore(crashed).store;
    await expect(textsIn(await recovered.open('job'))).rejects.toMatchObject({ code: 'damaged' });
    expect(await textsIn(await recovered.open('other'))).toEqual(['2']);
  },
);
