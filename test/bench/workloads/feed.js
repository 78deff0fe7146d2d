import assert from 'node:assert/strict';
import { SqliteStore } from '../../../dist/server/storage/sqlite/store.js';
import { inParallel, timed } from '../rig/timing.js';

/** Copies a workspace under many names, each with one event in the feed, while the server is stopped. */
async function multiply(data, name, count) {
  const store = new SqliteStore(data);
  const log = await store.open(name);
  const commits = await log.commits(0, log.workspace.head.revision);
  const { events } = await store.feed.read(0, 1);
  await inParallel(count - 1, 64, async (index) => {
    const [workspace, epoch] = [`${name}-${index}`, index.toString(16).padStart(16, '0')];
    await store.create({ name: workspace, epoch, createdAt: Date.now(), commits: commits.slice(0, -1), states: [] });
    const event = { ...events[0], id: `evt_${epoch}`, workspace, epoch };
    await (await store.open(workspace)).append({
      commits: commits.slice(-1),
      answers: [],
      states: [],
      events: [event],
    });
  });
  while ((await store.feed.publish()).more);
  await store.close();
}

/** Reading the feed must not cost more on a server with many workspaces. The two servers take turns. */
export default async function feed(bench) {
  const limit = bench.size(100, 2);
  const sides = [];
  for (const count of bench.size([1000, 50_000], [5, 30])) {
    const server = await bench.server();
    const { name } = await server.room('job');
    await server.admin.workspace(name).call('counter.add', { name: 'steps' });
    await server.admin.feed.read();
    await server.stop();
    await multiply(server.data, name, count);
    const { feed } = (await server.start()).admin;
    const cursors = [];
    let seen = 0;
    for (let page = { more: true }; page.more; seen += page.events.length) {
      cursors.push(page.cursor);
      page = await feed.read({ cursor: page.cursor, limit });
    }
    assert.equal(seen, count);
    const { cursor: end } = await feed.read({ cursor: 'now' });
    sides.push({ column: `${count.toLocaleString('en')} workspaces`, feed, cursors, end });
  }
  const [warming, rounds] = bench.size([500, 300], [0, 3]);
  for (let round = 0; round < warming + rounds; round++) {
    for (const { column, feed, cursors, end } of sides) {
      const cursor = cursors[(round * 37) % cursors.length];
      const times = [await timed(() => feed.read({ cursor, limit })), await timed(() => feed.read({ cursor: end }))];
      if (round < warming) continue;
      bench.record('Reading a page of 100', 'ms', column, times[0]);
      bench.record('Finding nothing new', 'ms', column, times[1]);
    }
  }
}
