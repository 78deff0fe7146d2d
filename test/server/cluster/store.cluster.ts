import type { Socket } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PostgresIndex } from '../../../server/storage/postgres/search-index.js';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import type { Commit, FullState } from '../../../server/storage/store.js';
import { scratchDatabase } from '../../support/postgres.js';
import { checkSearchIndex } from '../search/index-conformance.js';
import { storeConformance } from '../storage/store-conformance.js';
import { startProxy } from './nodes.js';
import { sql, startPgbouncer } from './services.mjs';

async function pooledDatabase() {
  const pooler = await startPgbouncer(await scratchDatabase());
  onTestFinished(() => pooler.close());
  return pooler.url;
}

describe('Postgres as a Store, behind a transaction-mode pooler', () => {
  storeConformance(async () => {
    const url = await pooledDatabase();
    return {
      open: () => PostgresStore.open({ url }),
      lose: (table, revision) => sql(url, `DELETE FROM coslate.${table} WHERE revision = $1`, [revision]),
      damage: (table, stream) => sql(url, `UPDATE coslate.${table} SET bytes = 'other' WHERE stream = $1`, [stream]),
    };
  });
});

describe('Postgres as a search index', () => {
  checkSearchIndex(() => {
    const url = scratchDatabase();
    return async () => PostgresIndex.open({ url: await url }, { vectors: true });
  });
});

const commit = (revision: number, erases: string[] = [], bytes = Uint8Array.of(revision)): Commit => ({
  revision,
  id: `id-${revision}`,
  time: revision,
  operation: null,
  erases,
  entries: [{ stream: 'a', bytes }],
});
const commits = (...list: Commit[]) => ({ commits: list, answers: [], states: [] });
const offer = (revision: number, backlog = 0) => {
  const state: FullState = { stream: 'a', revision, backlog, bytes: Uint8Array.of(revision) };
  return { commits: [], answers: [], states: [state] };
};

/** One workspace with one commit, as two nodes have it. */
async function twoLogs({ lockTimeoutMs = 10_000, routeOfA = async (url: string) => url } = {}) {
  const url = await scratchDatabase();
  const open = async (route: string) => {
    const store = await PostgresStore.open({ url: route, lockTimeoutMs, poolSize: 1 });
    onTestFinished(() => store.close());
    if (!(await store.open('job')))
      await store.create({ name: 'job', epoch: 'e', createdAt: 0, commits: [commit(1)], states: [] });
    const log = await store.open('job');
    if (!log) throw new Error('job is missing');
    return log;
  };
  const states = async () =>
    (await sql(url, 'SELECT revision::int FROM coslate.states ORDER BY 1')).map(({ revision }) => revision);
  return { url, b: await open(url), a: await open(await routeOfA(url)), states };
}

test('nodes that start at once on an empty database all come up', async () => {
  const url = await pooledDatabase();
  const opening = Array.from({ length: 8 }, (_, at) =>
    at % 2 ? PostgresStore.open({ url }) : PostgresIndex.open({ url }, { vectors: true }),
  );
  for (const opened of await Promise.all(opening)) await opened.close();
  expect(await sql(url, 'SELECT version FROM coslate.format')).toEqual([{ version: 2 }]);
});

test('a turn shows nothing until it ends, keeps no reader waiting, and needs only one connection', async () => {
  const { a, b } = await twoLogs();
  await a.withWriteLock(commit(1), async () => {
    await a.append(commits(commit(2)));
    await a.keepExpiries([[2, 99]]);
    expect(await a.commits(0, 9)).toHaveLength(2);
    expect(await b.news(commit(1))).toEqual({ commits: [], expiries: [] });
  });
  expect(await b.news(commit(1))).toMatchObject({ commits: [{ id: 'id-2' }], expiries: [[2, 99]] });
});

test('a turn in which a statement failed rejects, even if the failure was caught', async () => {
  const { a, b } = await twoLogs();
  const turn = a.withWriteLock(commit(1), async () => {
    await a.append(commits(commit(2)));
    await a.commits(Number.NaN, 1).catch(() => {});
  });
  await expect(turn).rejects.toMatchObject({ code: 'storage_failed' });
  expect((await b.news(commit(1))).commits).toEqual([]);
});

test('a node that stalls in its turn loses it, and stores nothing', async () => {
  const { a, b } = await twoLogs({ lockTimeoutMs: 500 });
  const stalled = a.withWriteLock(commit(1), async () => {
    await a.append(commits({ ...commit(2), id: 'of the stalled' }));
    await b.append(commits(commit(2)));
  });
  await expect(stalled).rejects.toMatchObject({ code: 'storage_failed' });
  expect((await a.news(commit(1))).commits).toMatchObject([{ id: 'id-2' }]);
});

test('so does a node that stalls half-way through sending a statement', async () => {
  let stall = () => {};
  const stalling = new Promise<void>((resolve) => {
    stall = resolve;
  });
  const forward = (_chunk: Buffer, { bytesRead }: Socket) => {
    if (bytesRead >= 200_000) stall();
    return bytesRead < 200_000;
  };
  const routeOfA = (url: string) => startProxy(() => url, { forward });
  const { a, b } = await twoLogs({ lockTimeoutMs: 500, routeOfA });
  const stalled = a.append(commits(commit(2, [], new Uint8Array(1_000_000)))).catch((error) => error);
  await stalling;
  await b.append(commits(commit(2)));
  expect(await stalled).toMatchObject({ code: 'storage_failed' });
});

test('news is refused when it would not be whole: after an erasure, a pruning or a restore', async () => {
  const { a, b } = await twoLogs();
  await a.append(commits(commit(2), commit(3, ['a']), commit(4)));
  expect((await b.news(commit(1))).commits).toBeUndefined();
  expect((await b.news(commit(2))).commits).toHaveLength(2);
  await a.prune(3, [2], []);
  expect((await b.news(commit(2))).commits).toBeUndefined();
  expect((await b.news(commit(3))).commits).toHaveLength(1);
  expect((await b.news({ ...commit(4), id: 'lost in a restore' })).commits).toBeUndefined();
  expect((await b.news(commit(5))).commits).toBeUndefined();
});

test('a full state from a node that is behind brings back nothing erased or pruned', async () => {
  const { a, b, states } = await twoLogs();
  await a.append(commits(commit(2), commit(3, ['a']), commit(4), commit(5)));
  await b.append(offer(2));
  await b.append(offer(2, 7));
  expect(await states()).toEqual([]);
  await a.prune(5, [], []);
  await b.append(offer(4));
  expect(await states()).toEqual([]);
});

test('two nodes do not both store a state for one stretch of the log, nor an older one over a newer', async () => {
  const { a, b, states } = await twoLogs();
  await a.append(commits(...[2, 3, 4, 5, 6, 7, 8].map((revision) => commit(revision))));
  for (const [log, revision, backlog] of [
    [a, 2, 0],
    [b, 3, 0],
    [b, 5, 0],
    [a, 6, 0],
    [a, 8, 9],
    [b, 7, 5],
  ] as const)
    await log.append(offer(revision, backlog));
  expect(await states()).toEqual([2, 5, 8]);
});
