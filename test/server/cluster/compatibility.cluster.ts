import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../../server/base/version.js';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import { expectStore, expectWorkspace, expectWritable } from '../../compatibility/contents.js';
import { copyOf, FIXTURES, OPENED, readJson, releases, stopClocks } from '../../compatibility/fixtures.js';
import {
  expectStudio,
  expectStudioStore,
  expectStudioWritable,
  expectVectorsKept,
  expectWebhook,
  redirecting,
} from '../../compatibility/studio/contents.js';
import { ANNEX, LARGE_FILE, releasesWithStudio, startServices } from '../../compatibility/studio/setup.js';
import { refusal, runCli } from '../../support/cli.js';
import { REDIS, scratchDatabase } from '../../support/postgres.js';
import { startReceiver } from '../../support/receiver.js';
import { until } from '../../support/stock.js';
import { callAs, post } from '../../support/wire.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';
import { program, sql } from './services.mjs';

const UPGRADE = /has format 99, and this release reads up to \d+\. Upgrade Coslate/;

async function restored(release: string) {
  const database = await scratchDatabase();
  await sql(database, readFileSync(join(FIXTURES, release, 'postgres.sql'), 'utf8'));
  return database;
}

/** Without the lines that hold a random key. */
const dumpOf = (database: string, ...flags: string[]) =>
  execFileSync(program('pg_dump'), [...flags, database], { encoding: 'utf8' }).replace(/^\\(un)?restrict.*/gm, '');

async function expectWhole(database: string, tokens: Record<string, string>) {
  expect(await runCli(['check', '--database', database])).toMatchObject({ code: 0 });
  stopClocks(OPENED);
  const world = await startWorld({ database });
  Object.assign(world.tokens, tokens);
  await expectWorkspace(world);
  await expectStore(world);
  await expectWritable(world);
}

describe.each(releases())('what %s wrote', (release) => {
  test('a Postgres dump opens whole, and takes more writes', async () => {
    await expectWhole(await restored(release), readJson(release, 'postgres.tokens.json'));
  });

  test('a Postgres dump, once opened, has the schema of a new database', async () => {
    const [old, fresh] = [await restored(release), await scratchDatabase()];
    // A server installs it only for embeddings.
    await sql(old, 'DROP EXTENSION IF EXISTS vector');
    for (const url of [old, fresh]) await (await PostgresStore.open({ url })).close();
    expect(dumpOf(old, '--schema-only'), 'a changed schema needs a migration').toBe(dumpOf(fresh, '--schema-only'));
  });

  test('a data folder moves to Postgres whole', async () => {
    const database = await scratchDatabase();
    const moved = await runCli(['migrate', '--data', copyOf(release, 'sqlite'), '--database', database]);
    expect(moved).toMatchObject({ code: 0 });
    await expectWhole(database, readJson(release, 'sqlite.tokens.json'));
  });
});

describe.each(releasesWithStudio())('what %s wrote', (release) => {
  async function expectWholeStudio(database: string, tokens: Record<string, string>, hasVectors: boolean) {
    stopClocks(OPENED);
    const [services, receiver] = [await startServices(), await startReceiver()];
    await sql(database, redirecting('coslate.webhooks', tokens, receiver));
    const world = await startWorld({ ...services.options, database });
    Object.assign(world.tokens, tokens);
    await expectStudio(world, services);
    if (hasVectors) expectVectorsKept(services);
    await expectStudioStore(world);
    await expectWebhook(world, receiver);
    await expectStudioWritable(world);
    return world;
  }

  test('a Postgres dump opens whole with its vectors, feed and webhook', async () => {
    await expectWholeStudio(await restored(release), readJson(release, 'postgres.tokens.json'), true);
  });

  test('a data folder moves to Postgres with its files, feed and webhook', async () => {
    const database = await scratchDatabase();
    const moved = await runCli(['migrate', '--data', copyOf(release, 'sqlite'), '--database', database]);
    expect(moved).toMatchObject({ code: 0 });
    const { admin } = await expectWholeStudio(database, readJson(release, 'sqlite.tokens.json'), false);
    expect(Buffer.compare(await admin.workspace(ANNEX).documents.download('large.bin'), LARGE_FILE)).toBe(0);
  });
});

test("a later release's database is refused by every command, and no row changes", async () => {
  const database = await restored(VERSION);
  await sql(database, 'UPDATE coslate.format SET version = 99');
  const before = dumpOf(database);
  for (const command of [['serve', '--port', '0'], ['check'], ['migrate', '--data', copyOf(VERSION, 'sqlite')]]) {
    const result = await runCli([...command, '--database', database], { env: { COSLATE_ADMIN_KEY: ADMIN_KEY } });
    expect(result).toEqual(refusal(UPGRADE));
  }
  expect(dumpOf(database)).toBe(before);
});

test('a running node stops reading and writing once a later release upgrades the schema', async () => {
  const world = await startWorld();
  const database = String(world.database);
  await world.create(['ann']);
  const ann = await world.join('ann');
  await sql(database, 'UPDATE coslate.format SET version = 99');
  const before = dumpOf(database);

  ann.shared.counter('n').add(1);
  const answers = [
    await callAs(world, 'ann', 'counter.add', { name: 'n', amount: 1 }),
    await callAs(world, 'ann', 'state.read'),
    await post(world, 'workspace.create', { name: 'other' }),
    await post(world, 'workspace.delete', { name: 'job' }),
    await post(world, 'workspace.list'),
    await fetch(`${world.url}/readyz`),
  ];
  expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 503));
  expect(JSON.stringify(answers[1].body)).toMatch(UPGRADE);
  expect([ann.hasUnsaved, dumpOf(database)]).toEqual([true, before]);

  await sql(database, 'UPDATE coslate.format SET version = 2');
  await ann.saved();
  expect((await world.workspace.read()).counters.n).toBe(1);
});

test('a write that begins during an upgrade waits for it, and is then refused', async () => {
  const world = await startWorld();
  const database = String(world.database);
  const upgrade = new pg.Client(database);
  await upgrade.connect();
  onTestFinished(() => upgrade.end());
  await upgrade.query('BEGIN; LOCK TABLE coslate.format; UPDATE coslate.format SET version = 99');

  const creating = post(world, 'workspace.create', { name: 'late' });
  const waiting = `SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE 'BEGIN%'`;
  await until(async () => (await sql(database, waiting)).length > 0);
  await upgrade.query('COMMIT');

  expect((await creating).status).toBe(503);
  expect(await sql(database, 'SELECT name FROM coslate.workspaces')).toEqual([]);
});

test('nodes tell each other of presence in the same words as the first release', async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const ann = await world.join('ann');
  const [speaker, hearer] = [new Redis(REDIS), new Redis(REDIS)];
  for (const redis of [speaker, hearer]) onTestFinished(() => redis.disconnect());
  const channel = `coslate:v1:${ann.epoch}`;
  const heard: string[] = [];
  await hearer.on('message', (_, text) => heard.push(text)).subscribe(channel);
  const room = { partition: 'shared', generation: 1 };

  ann.presence.set({ status: 'writing' });
  const [client, clock] = [expect.any(Number), expect.any(Number)];
  expect(JSON.parse(await until(() => heard.find((text) => text.includes('writing'))))).toMatchObject({
    from: expect.any(String),
    revision: ann.revision,
    asks: expect.any(Boolean),
    rooms: [
      { ...room, clients: [client], entries: [{ client, clock, state: expect.any(String), member: ann.member }] },
    ],
  });

  const bob = { name: 'bob', role: 'editor', kind: 'agent' };
  const entry = { client: 7, clock: 1, state: '{"presence":{"status":"reading"}}', member: bob };
  const rooms = [{ ...room, clients: [7], entries: [entry] }];
  await speaker.publish(channel, JSON.stringify({ from: 'another-node', revision: 1, asks: false, rooms }));
  await ann.waitFor(() => ann.presence.get().some(({ name, status }) => name === 'bob' && status === 'reading'));
});
