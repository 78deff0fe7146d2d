import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import * as prng from 'lib0/prng';
import { expect, test } from 'vitest';
import { append, commitOf, crashedCopy, everyByteIn, newLog, openStore } from '../../support/rows.js';

const STREAMS = Array.from({ length: 24 }, (_, index) => `s${index}`);
const secretsIn = (folder: string) => new Set(everyByteIn(folder).match(/(?<=<secret )s\d+(?=>)/g));

/** Rows of all streams lie mixed on the same pages, so erasing one stream makes SQLite move the rows of the others. */
async function mixedFolder() {
  const { store, folder } = openStore();
  const log = await newLog(store, 'job');
  const random = prng.create(7);
  const commits = Array.from({ length: 3000 }, (_, index) => {
    const stream = prng.oneOf(random, STREAMS);
    return commitOf(index + 2, { [stream]: `<secret ${stream}>`.repeat(prng.int32(random, 1, 30)) });
  });
  await append(log, ...commits);
  return { store, folder, log, next: commits.length + 2 };
}

test('erased bytes are in no file when the call returns, even where SQLite had moved their rows', async () => {
  const { store, folder, log, next } = await mixedFolder();
  for (const [index, stream] of STREAMS.entries()) {
    await append(log, commitOf(next + 2 * index, { [stream]: `<secret ${stream}> in the journal` }));
    expect(secretsIn(folder)).toContain(stream);
    await append(log, commitOf(next + 2 * index + 1, {}, [stream]));
    expect(secretsIn(folder)).toEqual(new Set(STREAMS.slice(index + 1)));
  }
  expect(store.faults()).toEqual([]);
});

test('copies that an earlier release left in a file go too', async () => {
  const { store, folder, next } = await mixedFolder();
  await store.close();
  const earlier = new Sqlite(join(folder, 'coslate.db'));
  earlier.exec('PRAGMA application_id = 0; PRAGMA secure_delete = ON');
  for (const stream of STREAMS.slice(0, 19)) earlier.prepare('DELETE FROM entries WHERE stream = ?').run(stream);
  earlier.close();
  expect(secretsIn(folder)).toContain('s15');

  await append(await openStore(folder).store.open('job'), commitOf(next, {}, ['s19']));
  expect(secretsIn(folder)).toEqual(new Set(STREAMS.slice(20)));
});

test('one erasure among many workspaces changes only a few pages', async () => {
  const { store, folder } = openStore();
  const workspace = (name: string) => ({ name, epoch: name, createdAt: 0, states: [] });
  for (let index = 0; index < 300; index++)
    await store.create({ ...workspace(`w${index}`), commits: [commitOf(1, { a: `${index} `.repeat(2000) })] });
  await store.close();
  const before = readFileSync(join(folder, 'coslate.db'));

  await append(await openStore(folder).store.open('w0'), commitOf(2, {}, ['a']));
  const after = readFileSync(join(folder, 'coslate.db'));
  const starts = Array.from({ length: before.length / 4096 }, (_, page) => page * 4096);
  const changed = starts.filter((at) => !before.subarray(at, at + 4096).equals(after.subarray(at, at + 4096)));
  expect(starts.length).toBeGreaterThan(500);
  expect(changed.length).toBeLessThan(20);
});

const LONG = 9000;

test.each([
  ['erasing', ({ log }) => append(log, commitOf(LONG + 2, {}, ['a']))],
  [
    'pruning',
    ({ log }) => log.prune(LONG + 1, [], [{ stream: 'a', revision: LONG + 1, backlog: 0, bytes: Buffer.of() }]),
  ],
  ['deleting', ({ store }) => store.delete('job')],
])('%s a long log lets others write meanwhile, shows no half of it, and is finished after a crash', async (_, end) => {
  const { store, folder } = openStore();
  const [log, other] = [await newLog(store, 'job'), await newLog(store, 'other')];
  await append(log, ...Array.from({ length: LONG }, (_, index) => commitOf(index + 2, { a: 'secret' })));

  let ended = false;
  const ending = end({ store, log }).then(() => (ended = true));
  await nextTurn();
  await append(other, commitOf(2, { a: 'meanwhile' }));
  const seen = await log.stream('a', LONG).catch(({ code }) => code === 'not_found' && { entries: [] });
  const crashed = crashedCopy(folder);
  expect([ended, seen.entries, everyByteIn(crashed).includes('secret')]).toEqual([false, [], true]);

  await ending;
  openStore(crashed);
  expect([folder, crashed].map((one) => everyByteIn(one).includes('secret'))).toEqual([false, false]);
});

test('the parts of a workspace that was never finished are deleted, at once or after a crash', async () => {
  const { store, folder } = openStore();
  let crashed = '';
  async function* earlier() {
    yield { commits: [commitOf(1, { a: 'secret' })], states: [] };
    crashed = crashedCopy(folder);
    throw new Error('cut short');
  }
  const workspace = { name: 'job', epoch: 'e', createdAt: 0, start: 0, commits: [], states: [] };
  await expect(store.create({ ...workspace, earlier: earlier() })).rejects.toThrow('cut short');
  expect(everyByteIn(crashed).includes('secret')).toBe(true);
  expect(await openStore(crashed).store.list()).toEqual([]);
  expect([folder, crashed].map((one) => everyByteIn(one).includes('secret'))).toEqual([false, false]);
});

test('some among many stored answers are erased in steps, hidden meanwhile, and finished after a crash', async () => {
  const { store, folder } = openStore();
  const log = await newLog(store, 'job');
  const storedAnswer = (id: string, stream: string, answer: string) => ({
    caller: 'ann',
    id,
    inputHash: '',
    time: 1,
    streams: [stream],
    answer,
  });
  const many = Array.from({ length: LONG }, (_, nth) =>
    storedAnswer(`${nth}`, nth % 2 ? 'a' : 'b', nth % 2 ? 'secret' : 'kept'),
  );
  await log.append({ commits: [], answers: many, states: [] });
  const answers = (one) =>
    Promise.all(['999', '998', 'own'].map(async (id) => (await one.storedAnswer('ann', id)).answer));

  const ending = log.append({
    commits: [commitOf(2, {}, ['a'])],
    answers: [storedAnswer('own', 'a', 'done')],
    states: [],
  });
  await nextTurn();
  expect(await answers(log)).toEqual([null, 'kept', 'done']);
  const crashed = crashedCopy(folder);
  expect(everyByteIn(crashed)).toContain('secret');

  await ending;
  for (const one of [log, await openStore(crashed).store.open('job')])
    expect(await answers(one)).toEqual([null, 'kept', 'done']);
  expect([folder, crashed].map((one) => everyByteIn(one).includes('secret'))).toEqual([false, false]);
});
