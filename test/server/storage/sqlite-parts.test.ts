import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { append, commitOf, crashedCopy, everyByteIn, inFile, newLog, openStore } from '../../support/rows.js';

const MIB = 2 ** 20;
const SECRET = 'secret'.repeat(MIB);
const stateOf = (revision: number, bytes: Uint8Array, backlog = 0, stream = 'a') => ({
  stream,
  revision,
  backlog,
  bytes,
});
const storeStates = (log, ...states) => log.append({ commits: [], answers: [], states });
const holdsSecret = (folder: string) => everyByteIn(folder).includes('secretsecret');
const same = (one: Uint8Array, other: Uint8Array) => Buffer.compare(one, other) === 0;
const partsIn = (folder: string) => inFile(folder, (sqlite) => sqlite.prepare('SELECT 1 FROM parts').all().length);

/** How many turns of the event loop pass before a call settles. */
async function turnsOf(call: Promise<unknown>) {
  let [turns, settled] = [0, false];
  const end = call.finally(() => (settled = true));
  for (; !settled; turns++) await nextTurn();
  await end;
  return turns;
}

test('large entries and states come back whole, and never fill the write-ahead log', async () => {
  const { store, folder } = openStore();
  const [entry, state] = [randomBytes(12 * MIB + 1), randomBytes(12 * MIB)];
  const commits = [{ ...commitOf(1, {}), entries: [{ stream: 'a', bytes: entry }] }];
  await store.create({ name: 'job', epoch: 'e', createdAt: 0, commits, states: [stateOf(1, state)] });
  await append(await store.open('job'), { ...commits[0], revision: 2 });
  expect(statSync(join(folder, 'coslate.db-wal')).size).toBeLessThan(7 * MIB);

  const log = await openStore(crashedCopy(folder)).store.open('job');
  const reads = [log.stream('a', 2), log.commits(0, 2)];
  expect(Math.min(...(await Promise.all(reads.map(turnsOf))))).toBeGreaterThan(10);
  const [stored, [first, second]] = await Promise.all(reads);
  expect(same(stored.state.bytes, state)).toBe(true);
  for (const { entries } of [stored, first, second])
    expect(entries.map(({ bytes }) => same(bytes, entry))).toEqual([true]);
});

test('a large commit lets others write meanwhile, and a crash before its end leaves nothing of it', async () => {
  const { store, folder } = openStore();
  const [log, other] = [await newLog(store, 'job'), await newLog(store, 'other')];
  const storing = append(log, commitOf(2, { a: SECRET }));
  await nextTurn();
  await append(other, commitOf(2, { a: 'meanwhile' }));
  const crashed = crashedCopy(folder);
  await storing;
  expect(holdsSecret(crashed)).toBe(true);
  const rows = await openStore(crashed).store.list();
  expect([rows.map(({ head }) => head.revision), holdsSecret(crashed)]).toEqual([[1, 2], false]);
});

test('a large commit that is refused leaves nothing', async () => {
  const { store, folder } = openStore();
  await expect(append(await newLog(store, 'job'), commitOf(9, { a: SECRET }))).rejects.toThrow('do not continue');
  expect(holdsSecret(folder)).toBe(false);
});

test.each([
  ['erasing', ({ log }) => append(log, commitOf(3, {}, ['a']))],
  ['pruning', ({ log }) => log.prune(2, [], [stateOf(2, Buffer.of())])],
  ['deleting', ({ store }) => store.delete('job')],
])('%s takes the parts too, and a read that it overtakes gives none of them', async (_, end) => {
  const { store, folder } = openStore();
  const log = await newLog(store, 'job');
  await append(log, commitOf(2, { a: SECRET }));
  await storeStates(log, stateOf(2, Buffer.from(SECRET), 1));

  const reading = log.stream('a', 2).catch(({ code }) => code === 'not_found' && { entries: [] });
  await end({ store, log });
  const { state, entries } = await reading;
  expect([state?.bytes.length ?? 0, entries, holdsSecret(folder)]).toEqual([0, [], false]);
});

test('a state that is replaced loses its parts', async () => {
  const { store, folder } = openStore();
  const log = await newLog(store, 'job');
  await append(log, commitOf(2, { a: 'a' }), commitOf(3, { a: 'b' }));
  await storeStates(log, stateOf(2, Buffer.from(SECRET), 1));
  await store.close();
  expect(partsIn(folder)).toBeGreaterThan(0);

  const again = openStore(folder).store;
  await storeStates(await again.open('job'), stateOf(3, Buffer.from('small')));
  expect(holdsSecret(folder)).toBe(false);
  await again.close();
  expect(partsIn(folder)).toBe(0);
});

test.each([
  'DELETE FROM parts WHERE at = 0',
  'UPDATE parts SET bytes = zeroblob(length(bytes)) WHERE at > 0',
  "UPDATE parts SET bytes = 'text'",
  'DROP TABLE parts',
])('damage to parts is an error, never less data: %s', async (sql) => {
  const { store, folder } = openStore();
  await append(await newLog(store, 'job'), commitOf(2, { a: SECRET }));
  await store.close();
  inFile(folder, (sqlite) => sqlite.exec(sql));
  const again = openStore(folder).store;
  await expect((await again.open('job')).stream('a', 2)).rejects.toMatchObject({ code: 'damaged' });
  expect(await again.delete('job')).toBe('job');
});

test('a long log is read in steps, as it was when the read began', async () => {
  const { store } = openStore();
  const log = await newLog(store, 'job');
  const commits = Array.from({ length: 9001 }, (_, nth) => commitOf(nth + 2, { [nth % 2 ? 'a' : 'b']: `${nth}` }));
  await append(log, ...commits.slice(0, -2));
  await append(log, commits.at(-2));

  const reads = Promise.all([log.commits(1, Infinity), log.stream('a', Infinity)]);
  // With a state, it moves the journal's commits to the tables.
  await log.append({ commits: commits.slice(-1), answers: [], states: [stateOf(9002, Buffer.of())] });
  const [all, { state, entries }] = await reads;
  expect([all.length, state, entries.length]).toEqual([9000, undefined, 4500]);
  expect(all.every(({ entries: [one] }, nth) => `${one.bytes}` === `${nth}`)).toBe(true);
  expect(await turnsOf(log.commits(1, Infinity))).toBeGreaterThan(10);
});

test('any number of states can be created, stored and kept by a prune', async () => {
  const { store } = openStore();
  const statesAt = (revision: number) =>
    Array.from({ length: 600 }, (_, nth) => stateOf(revision, Buffer.from(`${revision} ${nth}`), 0, `s${nth}`));
  await store.create({ name: 'job', epoch: 'e', createdAt: 0, commits: [commitOf(1, {})], states: statesAt(1) });
  const log = await store.open('job');
  const textsAt = (revision: number) =>
    Promise.all(statesAt(revision).map(async ({ stream }) => `${(await log.stream(stream, revision)).state?.bytes}`));
  const expected = (revision: number) => statesAt(revision).map(({ bytes }) => `${bytes}`);
  await append(log, commitOf(2, {}), commitOf(3, {}));
  await storeStates(log, ...statesAt(3));
  expect(await textsAt(1)).toEqual(expected(1));
  await log.prune(2, [], statesAt(2));
  expect(await Promise.all([2, 3].map(textsAt))).toEqual([expected(2), expected(3)]);
});
