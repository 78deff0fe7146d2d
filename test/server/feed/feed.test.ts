import { expect, test } from 'vitest';
import { eventually, told } from '../../support/receiver.js';
import { startWorld, workspaceWith } from '../../support/world.js';

test('a cursor reads each event of all workspaces once, in pages and across a restart', async () => {
  const world = await startWorld();
  const { feed } = world.admin;
  const names = ['a', 'b', 'c', 'd', 'e'];
  for (const name of names) {
    await world.admin.createWorkspace(name);
    await world.admin.workspace(name).call('counter.add', { name: 'n' });
  }
  const first = await feed.read({ limit: 2 });
  await world.restart();
  const second = await feed.read({ cursor: first.cursor, limit: 3 });
  expect([first, second].map(({ events, more }) => [events.map(({ data }) => data.workspace), more])).toEqual([
    [['a', 'b'], true],
    [['c', 'd', 'e'], false],
  ]);
  expect(await feed.read({ cursor: second.cursor })).toEqual({ events: [], cursor: second.cursor, more: false });
  expect(await feed.read({ cursor: 'now' })).toEqual({ events: [], cursor: second.cursor, more: false });
  const filtered = await feed.read({ workspaces: ['b', 'd'], limit: 1 });
  expect([filtered.events[0].data.workspace, filtered.cursor, filtered.more]).toEqual(['b', first.cursor, true]);
});

test('a burst is joined into few events, which together cover all its revisions', async () => {
  const { world, ann } = await workspaceWith('ann');
  const start = await ann.refresh();
  for (let key = 0; key < 200; key++) {
    ann.shared.text('plan').append('x');
    await ann.saved();
  }
  const { events } = await world.admin.feed.read({ limit: 1000 });
  expect(events.length).toBeLessThan(50);
  const ends = events.map(({ data }) => data.revision);
  expect(events.map(({ data }) => data.since)).toEqual([start, ...ends.slice(0, -1)]);
  expect(ends.at(-1)).toBe(await ann.refresh());
});

test('a reader waits for its kind of event, holds up no other call, and follows through a restart', async () => {
  const world = await startWorld();
  await world.create([]);
  const { feed } = world.admin;
  const { cursor } = await feed.read({ cursor: 'now' });
  expect(await feed.read({ cursor, waitMs: 50 })).toEqual({ events: [], cursor, more: false });
  const stop = new AbortController();
  const pages = feed.follow({ cursor, types: ['task.ready'], signal: stop.signal });
  for (const id of ['a', 'b']) {
    const next = pages.next();
    await world.admin.createWorkspace(id);
    if (id === 'b') await world.restart();
    await world.workspace.call('counter.add', { name: id });
    await world.workspace.call('task.add', { tasks: [{ id, title: 'Row' }] });
    expect((await next).value?.events.map(told)).toEqual([`task.ready ledger @admin task=${id} status=ready`]);
  }
  const last = pages.next();
  stop.abort();
  expect((await last).done).toBe(true);
});

test.each([{ feedEvents: 2 }, { feedMs: 100 }])(
  'with %o, a cursor that fell behind is told so, and where to go on',
  async (limits) => {
    const world = await startWorld({ limits });
    await world.create([]);
    const { feed } = world.admin;
    const { cursor } = await feed.read({ cursor: 'now' });
    for (const name of ['a', 'b', 'c']) await world.workspace.call('counter.add', { name });
    await eventually(async () => expect((await feed.read()).events).toHaveLength(limits.feedEvents ?? 0));
    const error = await feed.read({ cursor }).catch((error) => error);
    expect(error).toMatchObject({ code: 'stale', message: expect.stringContaining('fallen behind') });
    expect(await feed.read(error.details)).toEqual(await feed.read());
  },
);

test("what is no cursor, or is another server's, is refused", async () => {
  const [one, other] = [await startWorld(), await startWorld()];
  const { cursor } = await other.admin.feed.read();
  await expect(one.admin.feed.read({ cursor })).rejects.toMatchObject({ code: 'stale' });
  await expect(other.admin.feed.read({ cursor: `${cursor}7` })).rejects.toMatchObject({ code: 'stale' });
  for (const input of [{ cursor: '' }, { cursor: '12' }, { limit: 0 }, { waitMs: 1e9 }, { after: cursor }])
    await expect(one.admin.feed.read(input)).rejects.toMatchObject({ code: 'invalid_input' });
});
