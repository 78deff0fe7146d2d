import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { PostgresStore } from '../../../server/storage/postgres/store.js';
import { runCli } from '../../support/cli.js';
import { onSqlite, scratchDatabase } from '../../support/postgres.js';
import { eventually, followFeed, subscribe } from '../../support/receiver.js';
import { startWorld } from '../../support/world.js';
import { nodesWith, startNode } from './nodes.js';

const namesIn = (events: readonly { data: { name?: string } }[]) => events.map(({ data }) => data.name);

test('a cursor does not pass an event whose transaction commits late', async () => {
  const { a, b, database } = await nodesWith([]);
  await a.admin.createWorkspace('other');
  const next = await followFeed(b.admin);
  const store = await PostgresStore.open({ url: database });
  onTestFinished(() => store.close());
  const log = await store.open('job');
  const { head, epoch } = log.workspace;
  const commit = { revision: head.revision + 1, id: 'late', time: head.time, operation: null, erases: [], entries: [] };
  const where = { workspace: 'job', epoch, stream: 'shared', since: head.revision, revision: commit.revision };
  const event = {
    ...where,
    id: 'late',
    type: 'content.changed',
    author: 'ann',
    time: head.time,
    subject: '{"name":"late"}',
  };

  await log.withWriteLock(head, async () => {
    await log.append({ commits: [commit], answers: [], states: [], events: [event] });
    await a.admin.workspace('other').call('counter.add', { name: 'early' });
    expect(namesIn(await next())).toEqual(['early']);
  });
  expect(namesIn(await next())).toEqual(['late']);
});

test("one node delivers the events of all, each once, and another's reader is woken", async () => {
  const nodes = await nodesWith([]);
  const { a, b, c } = nodes;
  const receiver = await subscribe(a.admin);
  const { cursor } = await c.admin.feed.read({ cursor: 'now' });
  const woken = c.admin.feed.read({ cursor, waitMs: 100_000 });
  const names = Array.from({ length: 60 }, (_, n) => `n${n}`);
  await Promise.all(names.map((name, n) => [a, b][n % 2].workspace.call('counter.add', { name })));
  expect((await woken).events).not.toEqual([]);
  for (const node of [a, b, c])
    await eventually(async () =>
      expect(await node.admin.webhooks.list()).toMatchObject([{ delivered: 60, pending: 0 }]),
    );
  expect(namesIn(receiver.verified()).sort()).toEqual(names.sort());
  const revisions = (await c.admin.feed.read()).events.map(({ data }) => data.revision);
  expect(revisions).toEqual(revisions.toSorted((x, y) => x - y));
});

test('when the delivering node is killed, another sends what it had under way and what it had only committed', async () => {
  const database = await scratchDatabase();
  const doomed = await startNode(database);
  const receiver = await subscribe(doomed.admin);
  receiver.answer = () => {};
  await doomed.admin.createWorkspace('job');
  await doomed.admin.workspace('job').call('counter.add', { name: 'sent' });
  await eventually(() => expect(receiver.requests).toHaveLength(1));
  const heir = await startWorld({ database });
  await doomed.admin.workspace('job').call('counter.add', { name: 'unsent' });
  await doomed.stop('SIGKILL');
  receiver.answer = (response) => response.end();

  await eventually(async () => expect(await heir.admin.webhooks.list()).toMatchObject([{ delivered: 2, pending: 0 }]));
  expect(new Set(namesIn(receiver.verified()))).toEqual(new Set(['sent', 'unsent']));
  expect(receiver.accepted).toContainEqual(receiver.requests[0].event);
});

test.each(['empty', 'used'])(
  'migrating to a database that is %s moves the feed, the webhooks and what they have yet to send, once',
  async (kind) => {
    onSqlite();
    const old = await startWorld();
    await old.create([]);
    const receiver = await subscribe(old.admin, { workspaces: ['job'], types: ['content.changed'] });
    receiver.answer = (response, { data }) => response.writeHead(data.name === 'taken' ? 200 : 500).end();
    await old.workspace.call('counter.add', { name: 'taken' });
    const { cursor } = await old.admin.feed.read();
    await old.workspace.call('counter.add', { name: 'refused' });
    await eventually(async () => expect(await receiver.state()).toMatchObject({ status: 'failing', delivered: 1 }));
    await old.workspace.call('counter.add', { name: 'unsent' });
    await old.workspace.call('task.add', { tasks: [{ id: 'a', title: 'A' }] });
    await old.workspace.call('task.take', { ttlMs: 600_000 });
    await old.stop();

    const database = await scratchDatabase();
    const moved = await startWorld({ database });
    if (kind === 'used') {
      await moved.admin.createWorkspace('there');
      await moved.admin.workspace('there').call('counter.add', { name: 'before' });
      await moved.admin.feed.read();
    }
    receiver.answer = (response) => response.end();
    const migrate = () => runCli(['migrate', '--data', old.data, '--database', database]);
    expect([(await migrate()).code, (await migrate()).code]).toEqual([0, 0]);

    await eventually(async () =>
      expect(await moved.admin.webhooks.list()).toMatchObject([{ delivered: 3, pending: 0 }]),
    );
    expect(namesIn(receiver.accepted).sort()).toEqual(['refused', 'taken', 'unsent']);
    receiver.verified();
    const { events } = await moved.admin.feed.read({ types: ['content.changed'], ...(kind === 'empty' && { cursor }) });
    expect(namesIn(events)).toEqual([...(kind === 'used' ? ['before', 'taken'] : []), 'refused', 'unsent']);
    const client = new pg.Client(database);
    await client.connect();
    onTestFinished(() => client.end());
    expect((await client.query('SELECT workspace FROM coslate.alarms')).rows).toEqual([{ workspace: 'job' }]);
  },
);
