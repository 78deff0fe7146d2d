import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import { readBlob } from '../../../server/storage/records.js';
import { expectWorkspace } from '../../compatibility/contents.js';
import { FIXTURES, OPENED, readJson, stopClocks } from '../../compatibility/fixtures.js';
import { runCli, serveCli, spawnCli } from '../../support/cli.js';
import { fileOf, hashOf, isStored, MiB, openUpload } from '../../support/files.js';
import { onSqlite, scratchDatabase } from '../../support/postgres.js';
import { until } from '../../support/stock.js';
import { ADMIN_KEY, startWorld, workspaceWith } from '../../support/world.js';
import { sql } from './services.mjs';

const env = { COSLATE_ADMIN_KEY: ADMIN_KEY };

/** Runs statements in a transaction that stays open. `kill` ends a node once it waits for that, and then lets it go. */
async function blocking(database: string, statements: string) {
  const client = new pg.Client(database);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`BEGIN; ${statements}`);
  const waiting = "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  return async (node: { stop(signal: 'SIGKILL'): Promise<unknown> }) => {
    const { query } = await until(async () => (await sql(database, waiting))[0]);
    await node.stop('SIGKILL');
    await client.query('ROLLBACK');
    return query;
  };
}

test('a migration of a 0.1.0 database that is killed half-way is undone, and the next start does it', async () => {
  const database = await scratchDatabase();
  await sql(database, readFileSync(join(FIXTURES, '0.1.0/postgres.sql'), 'utf8'));
  // The migration makes its first tables, and then waits to learn whether this name is taken.
  const kill = await blocking(database, 'CREATE TABLE coslate.records ()');
  expect(await kill(spawnCli(['serve', '--port', '0', '--database', database], { env }))).toMatch(/blob_parts/);
  const left = "SELECT version, to_regclass('coslate.blobs') AS blobs FROM coslate.format";
  expect(await sql(database, left)).toEqual([{ version: 1, blobs: null }]);

  stopClocks(OPENED);
  const world = await startWorld({ database });
  Object.assign(world.tokens, readJson('0.1.0', 'postgres.tokens.json'));
  await expectWorkspace(world);
  await world.workspace.documents.upload('new.png', fileOf('new'));
  expect(await world.workspace.documents.download('new.png')).toEqual(fileOf('new'));
});

test('a node that is killed while it stores a file leaves none of it', async () => {
  const { world } = await workspaceWith('ann');
  const database = String(world.database);
  const node = await serveCli(['--database', database], { env });
  const kill = await blocking(database, 'LOCK TABLE coslate.records IN SHARE MODE');
  openUpload(node.url, world.tokens.ann, 'a.bin').put.end(fileOf('killed', 2 * MiB));
  await until(async () => (await sql(database, "SELECT pg_relation_size('coslate.blob_parts') > 0 AS begun"))[0].begun);
  await kill(node);
  expect(isStored(world, 'killed')).toBe(false);
});

test('the sweep takes a file whose node died between storing it and its commit', async () => {
  const url = await scratchDatabase();
  const store = await PostgresStore.open({ url });
  onTestFinished(() => store.close());
  const bytes = fileOf('held');
  await store.hold({ hash: hashOf(bytes), size: bytes.length }, new Blob([bytes]).stream());
  const stored = () => isStored({ data: '', database: url }, 'held');
  await store.expireAnswers(0);
  expect(stored()).toBe(true);
  await sql(url, 'UPDATE coslate.records SET revision = revision - 3600001');
  await store.expireAnswers(0);
  expect(stored()).toBe(false);
});

test('reading a large file leaves no heap of dead buffers', async () => {
  const { world } = await workspaceWith('ann');
  const mebibyte = fileOf('large', MiB);
  const { hash, bytes: size } = await world.workspace.documents.upload('a.bin', new Blob(Array(56).fill(mebibyte)));
  const store = await PostgresStore.open({ url: String(world.database) });
  onTestFinished(() => store.close());
  let [read, least, growth] = [0, Infinity, 0];
  for await (const part of readBlob(await store.open('job'), { hash, size })) {
    read += part.length;
    const { arrayBuffers } = process.memoryUsage();
    least = Math.min(least, arrayBuffers);
    growth = Math.max(growth, arrayBuffers - least);
  }
  expect(read).toBe(56 * MiB);
  expect(growth).toBeLessThan(24 * MiB);
});

test('two nodes that upload and erase the same bytes at once never lose a file or keep a stray one', async () => {
  const one = await startWorld();
  const two = await startWorld({ database: one.database });
  const bytes = fileOf('contended', MiB);
  const churn = async ({ admin }, name: string) => {
    for (let round = 0; round < 5; round++) {
      await admin.createWorkspace(name);
      await admin.workspace(name).documents.upload('a.bin', bytes);
      expect(hashOf(await admin.workspace(name).documents.download('a.bin'))).toBe(hashOf(bytes));
      await admin.deleteWorkspace(name);
    }
  };
  await Promise.all([churn(one, 'a'), churn(two, 'b'), churn(one, 'c'), churn(two, 'd')]);
  expect(isStored(one, 'contended')).toBe(false);
});

test('migrate moves files with their past, and every node serves them', async () => {
  onSqlite();
  const { world: old, owner } = await workspaceWith('owner');
  const { revision } = await owner.shared.documents.upload('a.png', fileOf('earlier'));
  const { hash } = await owner.shared.documents.upload('a.png', fileOf('large', MiB + 1));
  await owner.private.documents.copy('a.png', 'b.png', { from: 'shared' });
  await old.stop();
  const database = await scratchDatabase();
  expect(await runCli(['migrate', '--data', old.data, '--database', database])).toMatchObject({ code: 0 });
  expect(await runCli(['check', '--database', database])).toMatchObject({ code: 0 });

  const { documents } = (await startWorld({ database })).workspace;
  expect(hashOf(await documents.download('b.png', { partition: 'private/owner' }))).toBe(hash);
  await (await startWorld({ database })).workspace.restore(revision);
  expect(await documents.download('a.png')).toEqual(fileOf('earlier'));
});
