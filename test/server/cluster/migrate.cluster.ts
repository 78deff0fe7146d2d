import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import { refusal, runCli, spawnCli } from '../../support/cli.js';
import { onSqlite, scratchDatabase } from '../../support/postgres.js';
import { callAs, notesIn, post } from '../../support/wire.js';
import { scratchFolder, startWorld, type World } from '../../support/world.js';
import { sql } from './services.mjs';

async function historyOf(world: World, since: number) {
  const changes = [];
  for await (const change of world.workspace.history({ since })) changes.push(change);
  return changes;
}

async function folderAndDatabase() {
  onSqlite();
  const old = await startWorld();
  await old.create(['owner', 'gone'], { state: { texts: { notes: 'one' } } });
  const database = await scratchDatabase();
  const args = ['migrate', '--data', old.data, '--database', database];
  return { old, database, args };
}

test('members, tokens, history and answers move, and a replica carries on with its offline writes', async () => {
  const { old, database, args } = await folderAndDatabase();
  const { replica: owner, offline, online } = await old.joinThroughRelay('owner');
  await owner.checkpoint('first');
  await owner.shared.text('notes').replace('one', 'two');
  await owner.members.remove('gone');
  const earliest = await old.workspace.prune(await owner.saved());
  owner.private.remember('Prefers oat milk');
  await owner.shared.text('notes').replace('two', 'three');
  const take = (world: World) => callAs(world, 'owner', 'claim.take', { name: 'task' }, 'id \u00e9');
  const create = (world: World) => post(world, 'workspace.create', { name: 'another' }, { id: 'made' });
  const answers = [await take(old), await create(old)];
  const before = [await historyOf(old, earliest), await old.admin.listWorkspaces()];

  expect(await runCli(args)).toEqual(refusal(/in use by another process/));
  await offline();
  owner.shared.text('notes').append(' and four');
  await old.stop();
  expect(await runCli(args)).toMatchObject({
    code: 0,
    stdout: 'Copied 2 workspaces; 0 already there; 0 failed.\n',
    stderr: expect.stringMatching(/\[1\/2\] another: copied 1 commit\n\[2\/2\] job: copied \d+ commits/),
  });

  const moved = await startWorld({ database, port: Number(new URL(old.url).port) });
  Object.assign(moved.tokens, old.tokens);
  expect([await historyOf(moved, earliest), await moved.admin.listWorkspaces()]).toEqual(before);
  expect([await take(moved), await create(moved)]).toEqual(answers);
  expect((await callAs(moved, 'gone', 'state.read')).status).toBe(401);
  await online();
  await owner.saved();
  expect(await notesIn(moved)).toBe('three and four');
  expect((await owner.at('first')).shared.text('notes').get()).toBe('one');
  expect(await owner.recall('milk')).toHaveLength(1);

  expect((await runCli(args)).stdout).toBe('Copied 0 workspaces; 2 already there; 0 failed.\n');
  expect(await notesIn(moved)).toBe('three and four');
});

test('entries and states that are stored in parts move whole', async () => {
  const { old, database, args } = await folderAndDatabase();
  const text = 'ebb '.repeat(700_000);
  const { revision } = await old.workspace.call('text.append', { name: 'notes', text });
  await old.stop();
  expect((await runCli(args)).code).toBe(0);

  const store = await PostgresStore.open({ url: database });
  onTestFinished(() => store.close());
  const log = await store.open('job');
  const [commit] = await log.commits(revision - 1, revision, ['shared']);
  const { state } = await log.stream('shared', revision);
  expect([commit.entries[0], state].map(({ bytes }) => Buffer.from(bytes).includes(text))).toEqual([true, true]);
});

test('a run that is killed leaves no half workspace, and the next takes up what is missing or has grown', async () => {
  const { old, database, args } = await folderAndDatabase();
  await old.stop();
  await (await PostgresStore.open({ url: database })).close();
  const blocker = new pg.Client(database);
  await blocker.connect();
  onTestFinished(() => blocker.end());
  await blocker.query('BEGIN; LOCK coslate.states');
  const killed = spawnCli(args);
  await expect
    .poll(() => sql(database, "SELECT FROM pg_locks WHERE NOT granted AND relation = 'coslate.states'::regclass"))
    .toHaveLength(1);
  await killed.stop('SIGKILL');
  await blocker.query('ROLLBACK');
  expect(await sql(database, 'SELECT FROM coslate.commits')).toEqual([]);
  expect((await runCli(args)).code).toBe(0);

  await old.restart();
  const later = await old.workspace.members.add('later');
  await old.stop();
  expect((await runCli(args)).stdout).toMatch(/^Copied 1 workspace;/);
  const moved = await startWorld({ database });
  expect((await moved.join('later', { token: later.token })).member.name).toBe('later');
});

test('it overwrites no other workspace, and makes no folder', async () => {
  const { old, database, args } = await folderAndDatabase();
  await old.admin.createWorkspace('more');
  await old.stop();
  const other = await startWorld({ database });
  await other.create([], { state: { texts: { notes: 'theirs' } } });
  expect(await runCli(args)).toMatchObject({
    code: 1,
    stdout: 'Copied 1 workspace; 0 already there; 1 failed.\n',
    stderr: expect.stringContaining('job: The database has another workspace "job"'),
  });
  expect(await notesIn(other)).toBe('theirs');
  const missing = ['migrate', '--data', join(scratchFolder(), 'typo'), '--database', database];
  expect(await runCli(missing)).toEqual(refusal(/is not a data folder/));
});
